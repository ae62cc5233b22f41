#pragma once

/// @file
/// Precision for a part of a plan. May change in any release.

#include <memory>
#include <optional>

#include <tessera/engine.hpp>

namespace tessera::detail {
class Owner;
}

namespace tessera::unstable {

/// Each field that is set overrides the field of that name in `EngineOptions`.
struct Numerics {
  std::optional<Precision> precision;
  std::optional<Precision> arithmetic;
  bool operator==(const Numerics&) const = default;
};

/// Tensors that are made while this object lives use its `Numerics`, even if they are evaluated later.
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
