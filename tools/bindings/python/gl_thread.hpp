#pragma once

#include <atomic>
#include <exception>
#include <functional>
#include <memory>
#include <thread>

namespace tessera::python {

/// Whether this process was forked after the first call. It then lacks the threads of the engines and of
/// their driver.
bool is_forked();
/// Throws `WrongContext` if so.
void require_no_fork();

/// The thread on which a headless engine's context stays current. To pass a context from one of Python's
/// threads to the next, each call would have to free it, which on a GPU takes ten times as long as a small
/// run.
class GlThread {
 public:
  GlThread();
  GlThread(const GlThread&) = delete;
  GlThread& operator=(const GlThread&) = delete;
  ~GlThread();

  /// Waits for `work`, and throws what that throws. One caller at a time.
  void run(const std::function<void()>& work);

 private:
  void serve();
  void await(bool is_busy) const;
  void announce(bool is_busy);

  const std::function<void()>* work_ = nullptr;  ///< Null ends the thread.
  std::exception_ptr failure_;
  std::atomic<int> is_busy_ = 0;
  std::unique_ptr<std::thread> thread_;
};

}  // namespace tessera::python
