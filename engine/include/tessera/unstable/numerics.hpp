#pragma once

// Precision for a part of a plan. May change in any release.

#include <memory>
#include <optional>

#include <tessera/engine.hpp>

namespace tessera::detail {
class Owner;
}

namespace tessera::unstable {

/// What is set takes the place of the option of that name in `EngineOptions`.
struct Numerics {
  std::optional<Precision> precision;
  std::optional<Precision> arithmetic;
  bool operator==(const Numerics&) const = default;
};

/// Tensors that are made while this lives are stored and computed so, whenever that happens.
class TESSERA_API NumericsScope {
 public:
  /// Throws `Unsupported` if the device cannot store that precision.
  NumericsScope(const Engine& engine, const Numerics& numerics);
  NumericsScope(std::shared_ptr<detail::Owner> owner, const Numerics& numerics);
  NumericsScope(const NumericsScope&) = delete;
  NumericsScope& operator=(const NumericsScope&) = delete;
  ~NumericsScope();

 private:
  std::shared_ptr<detail::Owner> owner_;
  Numerics before_;
};

}  // namespace tessera::unstable
