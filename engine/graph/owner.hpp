#pragma once

#include <cstdint>
#include <memory>

#include <tessera/engine.hpp>
#include <tessera/unstable/numerics.hpp>

#include "engine/graph/faults.hpp"

namespace tessera::detail {

/// What the graph knows of the engine that a tensor belongs to.
class Owner : public std::enable_shared_from_this<Owner> {
 public:
  Owner() = default;
  Owner(const Owner&) = delete;
  Owner& operator=(const Owner&) = delete;
  virtual ~Owner() = default;

  /// Throws `EngineClosed` if it has.
  virtual void require_open() const = 0;
  [[nodiscard]] virtual const EngineOptions& options() const = 0;
  /// What an op is lowered for where the host may run it: the device without its work groups.
  [[nodiscard]] virtual const DeviceProfile& host_profile() const = 0;
  [[nodiscard]] FaultMessages& fault_messages() { return fault_messages_; }
  /// What new tensors get.
  [[nodiscard]] unstable::Numerics& numerics() { return numerics_; }

 private:
  FaultMessages fault_messages_;
  unstable::Numerics numerics_;
};

}  // namespace tessera::detail
