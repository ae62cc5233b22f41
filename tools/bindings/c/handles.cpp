#include "tools/bindings/c/handles.hpp"

#include <algorithm>
#include <array>
#include <cstdio>
#include <memory>

#include "tools/bindings/calls.hpp"

namespace tessera::c {
namespace {

static_assert(TESSERA_DISK_FULL == static_cast<int>(ErrorCode::DiskFull));
static_assert(TESSERA_COMPLEX64 == static_cast<int>(DType::Complex64));

thread_local TesseraStatus last_code = TESSERA_OK;
// Not a string: noting an error must not allocate.
thread_local std::array<char, 4096> last_message{};

Origin origin_from(TesseraOrigin origin, Origin usual) {
  if (origin == TESSERA_USUAL_ORIGIN) return usual;
  if (origin != TESSERA_TOP_LEFT && origin != TESSERA_BOTTOM_LEFT)
    refuse("the origin is not a TesseraOrigin");
  return origin == TESSERA_TOP_LEFT ? Origin::TopLeft : Origin::BottomLeft;
}

std::optional<Rect> rect_from(const TesseraSurface& surface) {
  if (std::ranges::count(surface.rect, 0) == 4) return {};
  return Rect{surface.rect[0], surface.rect[1], surface.rect[2], surface.rect[3]};
}

}  // namespace

void refuse(const std::string& message) { throw Error(ErrorCode::InvalidArgument, message); }

void refuse_null(const char* what) {
  // Most often it is what a call that failed has returned, so a chain of calls needs only one check.
  const std::string_view last = last_message.data();
  constexpr std::string_view joint = "; the error before: ";
  const std::size_t cause = last.find(joint);
  refuse(last.empty() ? fmt::format("{} is null", what)
                      : fmt::format("{} is null{}{}", what, joint,
                                    last.substr(cause == std::string_view::npos ? 0 : cause + joint.size())));
}

TesseraStatus note_error() noexcept {
  const auto note = [](TesseraStatus code, const char* message) {
    std::snprintf(last_message.data(), last_message.size(), "%s", message);
    return last_code = code;
  };
  try {
    throw;
  } catch (const Error& error) {
    return note(static_cast<TesseraStatus>(error.code()), error.what());
  } catch (const std::bad_alloc&) {
    return note(TESSERA_OUT_OF_MEMORY, "out of host memory");
  } catch (const std::exception& error) {
    return note(TESSERA_INVALID_ARGUMENT, error.what());
  } catch (...) {
    return note(TESSERA_DRIVER, "a callback or the driver threw an exception");
  }
}

void check_struct(const void* start, std::size_t size, std::size_t known_size) {
  if (size < known_size || size > 4096) refuse("a struct's size must be its sizeof; see TESSERA_STRUCT");
  const auto newer = std::span(static_cast<const char*>(start), size).subspan(known_size);
  if (std::ranges::count(newer, 0) != std::ssize(newer))
    throw Error(ErrorCode::Unsupported, "a struct sets a field that this release of the library lacks");
}

DType dtype_from(TesseraDType dtype) {
  if (static_cast<unsigned>(dtype) > TESSERA_COMPLEX64) refuse("the dtype is not a TesseraDType");
  return static_cast<DType>(dtype);
}

Shape shape_from(const std::int64_t* sizes, int rank) {
  if (rank < 0) refuse("the rank is negative");
  return Shape(list_of(sizes, static_cast<std::size_t>(rank)));
}

PixelFormat format_from(std::uint32_t gl_format) {
  if (gl_format == 0) return PixelFormat::Rgba8;
  const auto* found = std::ranges::find(bindings::pixel_formats, gl_format, &bindings::NamedFormat::gl);
  if (found == bindings::pixel_formats.end())
    refuse(fmt::format("{:#06x} is not a sized internal format that is known, such as GL_RGBA8", gl_format));
  return found->format;
}

TextureView texture_from(const TesseraSurface* surface) {
  const TesseraSurface& it = struct_of(surface, "the texture");
  if (it.is_framebuffer != 0) refuse("a framebuffer cannot be read; give its texture");
  TextureView view{
      it.name,      it.width, it.height, format_from(it.format), origin_from(it.origin, Origin::TopLeft),
      rect_from(it)};
  if (it.target != 0) view.target = it.target;
  if (it.transform != nullptr) std::copy_n(it.transform, 16, view.transform.emplace().begin());
  return view;
}

Target target_from(const TesseraSurface* surface) {
  const TesseraSurface& it = struct_of(surface, "the target");
  if (it.is_framebuffer == 0) return texture_from(surface);
  return FramebufferView{
      it.name,      it.width, it.height, format_from(it.format), origin_from(it.origin, Origin::BottomLeft),
      rect_from(it)};
}

std::vector<Argument> arguments_from(std::span<const TesseraValue> values) {
  std::vector<Argument> arguments;
  for (const TesseraValue& value : values) {
    const std::string name = text_or_nothing(value.name);
    if (value.kind == TESSERA_TENSOR) {
      arguments.emplace_back(name, tensor_of(static_cast<const TesseraTensor*>(value.object)));
    } else if (value.kind == TESSERA_TEXTURE) {
      arguments.emplace_back(name, texture_from(static_cast<const TesseraSurface*>(value.object)));
    } else if (value.kind != TESSERA_REAL && value.kind != TESSERA_INTEGER) {
      refuse("only ops take text and slices");
    } else {
      const auto number =
          value.kind == TESSERA_REAL ? static_cast<float>(value.real) : static_cast<float>(value.integers[0]);
      Argument::Value* last = !name.empty() && !arguments.empty() && arguments.back().name == name
                                  ? &arguments.back().value
                                  : nullptr;
      if (const float* first = std::get_if<float>(last)) *last = std::vector{*first};
      if (auto* numbers = std::get_if<std::vector<float>>(last)) {
        numbers->push_back(number);
      } else {
        arguments.emplace_back(name, number);
      }
    }
  }
  return arguments;
}

void require_room(std::size_t count, TesseraTensor** results, std::size_t room) {
  if (count > list_of(results, room).size())
    refuse(fmt::format("there are {} results, and room for {}", count, room));
}

int hand_out(const std::vector<Tensor>& tensors, TesseraTensor** results, std::size_t room) {
  require_room(tensors.size(), results, room);
  std::vector<std::unique_ptr<TesseraTensor>> handles;
  handles.reserve(tensors.size());
  for (const Tensor& tensor : tensors)
    handles.push_back(std::make_unique<TesseraTensor>(TesseraTensor{tensor}));
  for (auto& handle : handles) *results++ = handle.release();
  return static_cast<int>(tensors.size());
}

}  // namespace tessera::c

TesseraStatus tessera_error_code() { return tessera::c::last_code; }
const char* tessera_error_message() { return tessera::c::last_message.data(); }
