#pragma once

#include <memory>

#include "measure.hpp"

namespace tessera::bench {

/// Plays a GL app: a context of its own, with textures, and an engine attached to it. The context is current
/// while this lives, and the one before it afterwards.
class Host {
 public:
  /// On the device of a headless engine, and with its API and options.
  explicit Host(const Engine& headless);
  Host(const Host&) = delete;
  Host& operator=(const Host&) = delete;
  ~Host();

  [[nodiscard]] const Engine& engine() const;
  /// An RGBA8 texture that holds `bytes`, [H, W, 4].
  [[nodiscard]] TextureView texture(const Data& bytes) const;
  /// Reads one back without the engine.
  [[nodiscard]] Data read(const TextureView& texture) const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

/// Whole numbers in 0..255, as [H, W, 4].
Data random_pixels(int width, int height, Random& random);

}  // namespace tessera::bench
