#include "tools/pipeline/stop.hpp"

#include <atomic>
#include <csignal>

namespace tessera::pipeline {
namespace {

std::atomic<bool> stopping = false;
std::atomic<int> received_signal = 0;

void on_signal(int number) { received_signal = number; }

}  // namespace

void handle_stop_signals() {
  struct sigaction action{};
  action.sa_handler = on_signal;
  action.sa_flags = SA_RESETHAND | SA_RESTART;
  sigaction(SIGINT, &action, nullptr);
  sigaction(SIGTERM, &action, nullptr);
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
}

void request_stop() { stopping = true; }

void withdraw_stop() { stopping = false; }

void check_stop() {
  if (stopping || received_signal != 0) throw Stopped();
}

int interrupted_status() { return 128 + received_signal; }

}  // namespace tessera::pipeline
