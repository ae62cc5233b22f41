#pragma once

#include <sys/types.h>

#include <atomic>
#include <exception>
#include <functional>
#include <memory>
#include <thread>

namespace tessera::python {

/// The thread on which a headless engine's context stays current. To pass a context from one of Python's
/// threads to the next, each call would have to free it, which on a GPU takes ten times as long as a small
/// run.
class GlThread {
 public:
  GlThread();
  GlThread(const GlThread&) = delete;
  GlThread& operator=(const GlThread&) = delete;
  ~GlThread();

  /// Waits for `work`, and throws what that throws. One caller at a time. A forked process lacks the thread,
  /// and gets `WrongContext`.
  void run(const std::function<void()>& work);

 private:
  void serve();
  void await(bool is_busy) const;
  void announce(bool is_busy);

  const std::function<void()>* work_ = nullptr;  ///< Null ends the thread.
  std::exception_ptr failure_;
  std::atomic<int> is_busy_ = 0;
  pid_t process_;
  std::unique_ptr<std::thread> thread_;
};

}  // namespace tessera::python
