#include "tools/bindings/python/gl_thread.hpp"

#include <unistd.h>

#include <chrono>
#include <utility>

#include <tessera/error.hpp>

namespace tessera::python {

bool is_forked() {
  static const pid_t first = getpid();
  return getpid() != first;
}

void require_no_fork() {
  if (is_forked())
    throw Error(ErrorCode::WrongContext,
                "GL does not survive a fork; start processes with the method 'spawn'");
}

GlThread::GlThread() : thread_(std::make_unique<std::thread>([this] { serve(); })) {}

GlThread::~GlThread() {
  if (is_forked()) {
    static_cast<void>(thread_.release());  // NOLINT(bugprone-unused-return-value): there is none to join.
    return;
  }
  work_ = nullptr;
  announce(true);
  thread_->join();
}

void GlThread::run(const std::function<void()>& work) {
  require_no_fork();
  work_ = &work;
  announce(true);
  await(false);
  if (failure_) std::rethrow_exception(std::exchange(failure_, nullptr));
}

void GlThread::serve() {
  for (await(true); work_ != nullptr; await(true)) {
    try {
      (*work_)();
    } catch (...) {
      failure_ = std::current_exception();
    }
    announce(false);
  }
}

// Waking a thread takes longer than a small run, so each side polls for a moment before it sleeps.
void GlThread::await(bool is_busy) const {
  const auto patience = std::chrono::steady_clock::now() + std::chrono::microseconds(50);
  while (is_busy_ != int{is_busy} && std::chrono::steady_clock::now() < patience) std::this_thread::yield();
  is_busy_.wait(int{!is_busy});
}

void GlThread::announce(bool is_busy) {
  is_busy_ = int{is_busy};
  is_busy_.notify_one();
}

}  // namespace tessera::python
