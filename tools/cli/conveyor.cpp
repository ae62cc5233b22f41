#include "tools/cli/conveyor.hpp"

#include <algorithm>
#include <chrono>
#include <condition_variable>
#include <deque>
#include <mutex>
#include <thread>
#include <vector>

#include "tools/pipeline/stop.hpp"

namespace tessera::cli {

using namespace pipeline;

namespace {

/// An item on its way.
struct Passage {
  std::unique_ptr<Item> item;
  std::int64_t number = 0;
  std::exception_ptr error;
  StageTimes times;
  bool started = false;
  bool collected = false;

  void run(void (Item::*stage)(), double& milliseconds) {
    if (error) return;
    const auto start = std::chrono::steady_clock::now();
    try {
      // After a stop, only what has reached the GPU is finished.
      if (!started) check_stop();
      (*item.*stage)();
    } catch (...) {
      error = std::current_exception();
    }
    milliseconds +=
        std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start).count();
  }
};

class Conveyor {
 public:
  Conveyor(Delivery delivery, const std::function<std::unique_ptr<Item>()>& next)
      : delivery_(delivery), next_(next) {}

  void run(int workers) {
    {
      std::vector<std::jthread> threads;
      const auto work_then_leave = [this] {
        work();
        const std::scoped_lock lock(gpu_mutex_);
        --working_;
        submitted_.notify_one();
      };
      std::unique_lock lock(gpu_mutex_);
      try {
        for (; working_ < workers; ++working_) threads.emplace_back(work_then_leave);
      } catch (const std::system_error&) {
        // Those that did start wait for this thread, and are enough.
        if (threads.empty()) throw;
      }
      serve_gpu(lock);
    }
    if (delivery_error_) {
      withdraw_stop();
      std::rethrow_exception(delivery_error_);
    }
    if (source_error_) std::rethrow_exception(source_error_);
  }

 private:
  /// Enough for one item to upload while one computes and one is read back.
  static constexpr std::size_t most_on_gpu = 3;

  void work() {
    while (true) {
      Passage passage = take();
      if (!passage.item) return;
      passage.run(&Item::decode, passage.times.decode_ms);
      {
        std::unique_lock lock(gpu_mutex_);
        waiting_.push_back(&passage);
        submitted_.notify_one();
        collected_.wait(lock, [&] { return passage.collected; });
      }
      passage.run(&Item::encode, passage.times.encode_ms);
      deliver(passage);
    }
  }

  Passage take() {
    const std::scoped_lock lock(source_mutex_);
    if (exhausted_) return {};
    Passage passage{.number = taken_++};
    try {
      check_stop();
      passage.item = next_();
    } catch (...) {
      source_error_ = std::current_exception();
    }
    exhausted_ = !passage.item;
    return passage;
  }

  void serve_gpu(std::unique_lock<std::mutex>& lock) {
    std::deque<Passage*> started;
    std::int64_t starts_made = 0;
    const auto next_to_start = [&] {
      return delivery_ == Delivery::InOrder ? std::ranges::find(waiting_, starts_made, &Passage::number)
                                            : waiting_.begin();
    };
    while (true) {
      submitted_.wait(lock,
                      [&] { return next_to_start() != waiting_.end() || !started.empty() || working_ == 0; });
      if (working_ == 0) return lock.unlock();
      const bool starts = next_to_start() != waiting_.end() && started.size() < most_on_gpu;
      const auto place = starts ? next_to_start() : started.begin();
      Passage* passage = *place;
      (starts ? waiting_ : started).erase(place);
      lock.unlock();
      passage->run(starts ? &Item::start : &Item::collect, passage->times.gpu_ms);
      lock.lock();
      if (starts) {
        ++starts_made;
        passage->started = true;
        started.push_back(passage);
      } else {
        passage->collected = true;
        collected_.notify_all();
      }
    }
  }

  void deliver(const Passage& passage) {
    std::unique_lock lock(delivery_mutex_);
    turn_.wait(lock, [&] { return delivery_ == Delivery::AsFinished || delivered_ == passage.number; });
    try {
      if (!delivery_error_) passage.item->deliver(passage.error, passage.times);
    } catch (...) {
      delivery_error_ = std::current_exception();
      request_stop();
    }
    ++delivered_;
    turn_.notify_all();
  }

  Delivery delivery_;
  const std::function<std::unique_ptr<Item>()>& next_;

  std::mutex source_mutex_;
  std::int64_t taken_ = 0;
  bool exhausted_ = false;
  std::exception_ptr source_error_;

  std::mutex gpu_mutex_;
  std::condition_variable submitted_;
  std::condition_variable collected_;
  std::deque<Passage*> waiting_;
  int working_ = 0;

  std::mutex delivery_mutex_;
  std::condition_variable turn_;
  std::int64_t delivered_ = 0;
  std::exception_ptr delivery_error_;
};

}  // namespace

void convey(int workers, Delivery delivery, const std::function<std::unique_ptr<Item>()>& next) {
  Conveyor(delivery, next).run(workers);
}

}  // namespace tessera::cli
