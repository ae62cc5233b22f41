#pragma once

#include <imgui.h>

#include <optional>
#include <vector>

#include "tools/viewer/view.hpp"

namespace tessera::viewer {

/// The last values that were read back, so that a frame in which nothing moved reads none.
class Probe {
 public:
  const std::vector<double>& read(TensorShaders& shaders, const Shown& shown,
                                  const std::vector<Sample>& samples);

 private:
  std::int64_t serial_ = 0;
  std::vector<Address> addresses_;
  std::vector<double> values_;
};

/// One tensor's pixels on the canvas. They are drawn again only when they would differ.
class Layer {
 public:
  /// `frame` is the camera's, for a picture of `frame_cells`. This one is stretched to cover the same place.
  ImTextureID draw(TensorShaders& shaders, const Shown& shown, const Picture& picture, const Palette& palette,
                   const Projection& frame, glm::ivec2 frame_cells, glm::ivec2 size);

  [[nodiscard]] const Projection& projection() const { return look_.projection; }
  [[nodiscard]] const Palette& palette() const { return look_.palette; }

  Probe numbers;
  Probe hovered;

 private:
  struct Look {
    std::int64_t serial = 0;
    std::optional<Slicing> slicing;
    Projection projection;
    Palette palette;
    bool operator==(const Look&) const = default;
  };

  std::optional<Texture> pixels_;
  Look look_;
};

}  // namespace tessera::viewer
