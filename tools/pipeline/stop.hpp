#pragma once

// Ending a run early. Any thread may call these.

#include <exception>

namespace tessera::pipeline {

/// Unwinds work that was dropped because the run is ending.
struct Stopped : std::exception {};

/// From now on SIGINT and SIGTERM ask for a stop, a second one ends the process, and a closed pipe is an
/// error.
void handle_stop_signals();
void request_stop();
/// Takes back `request_stop`, but not a signal.
void withdraw_stop();
/// Throws `Stopped` if one was asked for.
void check_stop();
/// 128 plus the signal that asked for the stop, as shells expect.
int interrupted_status();

}  // namespace tessera::pipeline
