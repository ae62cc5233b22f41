#include <algorithm>
#include <cmath>

#include "ops/image/frame.hpp"
#include "ops/image/picture.hpp"
#include "ops/image/resize.hpp"
#include "ops/support/remap.hpp"

namespace tessera {

using namespace ops;

namespace {

OpResults call_letterbox(First x, Rest a) {
  return letterbox(x, {.width = a.integer("width"),
                       .height = a.integer("height"),
                       .interpolation = a.choice("mode", Interpolation::Linear),
                       .antialias = a.has("antialias"),
                       .fill = a.real("fill"),
                       .alpha_axis = a.optional_integer("alpha_axis")})
      .tensor;
}

}  // namespace

Letterbox letterbox(const Tensor& x, const LetterboxOptions& options) {
  require_real("letterbox", x);
  const PictureAxes axes = picture_axes("letterbox", x.shape(), options.layout);
  require(options.width > 0 && options.height > 0, "letterbox: the size is {}x{}, but must be positive",
          options.width, options.height);
  const auto height = static_cast<double>(x.shape()[axes.height]);
  const auto width = static_cast<double>(x.shape()[axes.width]);
  require(height * width > 0, "letterbox: the input {} has no pixel", x.shape());
  const Shape shape = with_size(with_size(x.shape(), axes.height, options.height), axes.width, options.width);
  check_shape("letterbox", shape);

  const double scale = std::min(options.height / height, options.width / width);
  Rect content{.width = std::max(static_cast<int>(std::lround(width * scale)), 1),
               .height = std::max(static_cast<int>(std::lround(height * scale)), 1)};
  content.x = (options.width - content.width) / 2;
  content.y = (options.height - content.height) / 2;
  const Tensor fitted = resized(x,
                                {.axes = {axes.height, axes.width},
                                 .sizes = {content.height, content.width},
                                 .interpolation = options.interpolation,
                                 .antialias = options.antialias,
                                 .alpha_axis = options.alpha_axis},
                                true);
  if (fitted.shape() == shape) return {fitted, content};

  Shape corner = Shape::filled(shape.rank(), 0);
  corner[axes.height] = content.y;
  corner[axes.width] = content.x;
  return {framed({"letterbox", shape, {corner, fitted.shape()}, corner}, fitted, options.fill), content};
}

OpEntries ops::letterbox_entries() {
  using enum Parameter::Kind;
  return {
      {"letterbox",
       "Fits a picture into a size, with bars around it",
       {required(Integer, "height"), required(Integer, "width"), named(Real, "fill"), flag("antialias"),
        interpolation_choice(), named(Integer, "alpha_axis")},
       call_letterbox,
       Effect::BlendsItself},
  };
}

}  // namespace tessera
