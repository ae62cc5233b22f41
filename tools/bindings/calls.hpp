#pragma once

// What the bindings share: calls of ops with arguments that come one by one, and the names of pixel formats.

#include <array>
#include <cstdint>
#include <map>
#include <string_view>
#include <vector>

#include <tessera/unstable/registry.hpp>

namespace tessera::bindings {

/// Wrong names and kinds throw `ArgumentError`.
class OpCall {
 public:
  using Item = unstable::OpArguments::Item;

  explicit OpCall(const unstable::OpEntry& op) : op_(op) {}

  /// The parameter of this name or, for none, the next in order. A list takes all that come after it.
  const unstable::Parameter& parameter(std::string_view name);
  /// Adds to a list. A choice is given by its text, and a switch by a number that is 0 for off.
  void add(const unstable::Parameter& parameter, Item item);
  [[nodiscard]] bool has(std::string_view name) { return items_.contains(&parameter(name)); }
  [[nodiscard]] unstable::OpResults operator()(const Tensor& x);

 private:
  [[noreturn]] void refuse(const unstable::Parameter& parameter, std::string_view fault) const;

  const unstable::OpEntry& op_;
  std::size_t next_ = 0;
  std::map<const unstable::Parameter*, std::vector<Item>> items_;
};

struct NamedFormat {
  std::string_view name;
  std::uint32_t gl;  ///< The sized internal format.
  PixelFormat format;
};
inline constexpr auto pixel_formats = std::to_array<NamedFormat>({
    {"rgba8", 0x8058, PixelFormat::Rgba8},
    {"r8", 0x8229, PixelFormat::R8},
    {"rg8", 0x822B, PixelFormat::Rg8},
    {"rgb8", 0x8051, PixelFormat::Rgb8},
    {"srgb8", 0x8C41, PixelFormat::Srgb8},
    {"srgb8_alpha8", 0x8C43, PixelFormat::Srgb8Alpha8},
    {"r16f", 0x822D, PixelFormat::R16F},
    {"rg16f", 0x822F, PixelFormat::Rg16F},
    {"rgb16f", 0x881B, PixelFormat::Rgb16F},
    {"rgba16f", 0x881A, PixelFormat::Rgba16F},
    {"r32f", 0x822E, PixelFormat::R32F},
    {"rg32f", 0x8230, PixelFormat::Rg32F},
    {"rgb32f", 0x8815, PixelFormat::Rgb32F},
    {"rgba32f", 0x8814, PixelFormat::Rgba32F},
    {"r16", 0x822A, PixelFormat::R16},
    {"rg16", 0x822C, PixelFormat::Rg16},
    {"rgba16", 0x805B, PixelFormat::Rgba16},
    {"rgb10_a2", 0x8059, PixelFormat::Rgb10A2},
    {"r11f_g11f_b10f", 0x8C3A, PixelFormat::R11FG11FB10F},
    {"depth", 0x1902, PixelFormat::Depth},
});

}  // namespace tessera::bindings
