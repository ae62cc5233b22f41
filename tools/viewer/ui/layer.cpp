#include "tools/viewer/ui/layer.hpp"

#include <algorithm>

namespace tessera::viewer {

const std::vector<double>& Probe::read(TensorShaders& shaders, const Shown& shown,
                                       const std::vector<Sample>& samples) {
  std::vector<Address> wanted(samples.size());
  std::ranges::transform(samples, wanted.begin(), &Sample::address);
  if (serial_ != shown.serial || wanted != addresses_) {
    values_ = shaders.probe(shown.values, wanted);
    serial_ = shown.serial;
    addresses_ = std::move(wanted);
  }
  return values_;
}

ImTextureID Layer::draw(TensorShaders& shaders, const Shown& shown, const Picture& picture,
                        const Palette& palette, const Projection& frame, glm::ivec2 frame_cells,
                        glm::ivec2 size) {
  const glm::dvec2 density = glm::dvec2(picture.sheet().size()) / glm::dvec2(frame_cells);
  const Look look{
      shown.serial, picture.slicing(), {frame.corner * density, frame.cell_pixels / density}, palette};
  const bool resized = !pixels_ || pixels_->size() != size;
  if (resized) pixels_.emplace(GL_RGBA8, size);
  if (resized || look != look_) shaders.draw(shown.values, picture, look.projection, palette, *pixels_);
  look_ = look;
  return reinterpret_cast<ImTextureID>(std::uintptr_t{pixels_->name()});
}

}  // namespace tessera::viewer
