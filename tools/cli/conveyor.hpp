#pragma once

// Overlaps the stages of many files or frames. Each worker thread takes one item through all its stages, so
// the number of workers bounds every queue, and with that the memory.

#include <exception>
#include <functional>
#include <memory>

namespace tessera::cli {

struct StageTimes {
  double decode_ms = 0;
  double gpu_ms = 0;  ///< Upload, compute and readback, as far as they held up the engine's thread.
  double encode_ms = 0;
};

/// A file or a frame. The stages run in this order, and one that throws skips to `deliver`.
class Item {
 public:
  Item() = default;
  Item(const Item&) = delete;
  Item& operator=(const Item&) = delete;
  virtual ~Item() = default;

  /// On a worker.
  virtual void decode() = 0;
  /// On the engine's thread, which may start other items before it collects this one.
  virtual void start() = 0;
  virtual void collect() = 0;
  /// On a worker.
  virtual void encode() = 0;
  /// On a worker, for one item at a time. What it throws ends the run.
  virtual void deliver(const std::exception_ptr& error, const StageTimes& times) = 0;
};

/// In order, items also start in order, so that one can carry state to the next.
enum class Delivery { AsFinished, InOrder };

/// Serves as the engine's thread until `next` gives no item, a stop is asked for, or `next` or `deliver`
/// throws, which it then rethrows. Workers call `next` one at a time.
void convey(int workers, Delivery delivery, const std::function<std::unique_ptr<Item>()>& next);

}  // namespace tessera::cli
