#pragma once

/// @file
/// Converts between pictures and the tensors that models take and give. These ops all fuse with the work
/// around them.
///
/// @see operand.hpp for the rules that all ops share.

#include <vector>

#include <tessera/tensor.hpp>
#include <tessera/views.hpp>

namespace tessera {

/// The axes of a tensor that holds a picture.
enum class ImageLayout {
  Auto,  ///< [H, W] at rank 2, HWC at rank 3 and NCHW at rank 4. `from_image` gives HWC.
  Hwc,
  Chw,
  Nhwc,
  Nchw,
};

/// What a tensor's channels are.
enum class ChannelOrder {
  Auto,  ///< By their count: grey, RGB or RGBA. `from_image` keeps the picture's channels.
  Grey,  ///< `from_image` takes the BT.601 luma of a colour picture.
  Rgb,
  Rgba,
  Bgr,
  Bgra,
  Rbg,
};

/// How a tensor's values map to pixels in 0..255: `pixel = (tensor - bias) * scale`.
///
/// Each list has one value for all channels, or values for red, green, blue and alpha. They are always in
/// that order, whatever the tensor's own. A value that is left out takes the default: a bias of 0, and a
/// scale of 255, or of 1 for an integer tensor.
struct PixelScale {
  std::vector<float> scale;
  std::vector<float> bias;
};

/// The `PixelScale` for `tensor = (pixel / 255 - mean) / deviation`, which is how many models are trained.
TESSERA_API PixelScale normalised(const std::vector<float>& mean, const std::vector<float>& deviation);

/// How a tensor stands for a picture. With the same options, `from_image` and `to_image` are inverses.
struct ImageOptions {
  ImageLayout layout = ImageLayout::Auto;
  ChannelOrder order = ChannelOrder::Auto;
  PixelScale pixels;
  /// The tensor is linear light, and the picture has the sRGB encoding.
  bool linear_light = false;
  /// The picture's stored colours are multiplied by its alpha. The tensor's never are.
  bool premultiplied = false;
  /// If false, `to_image` gives float32 in place of bytes. 0..1 then spans black to white, and values are
  /// neither clamped nor rounded.
  bool quantise = true;
};

/// Converts a tensor to an RGBA picture, as uint8 [H, W, 4]. Its texture is an ordinary RGBA8 one.
///
/// Values are clamped, NaN becomes 0, and ties round up. If `x` has no alpha channel, alpha is 255. A batch
/// axis must have size 1.
TESSERA_API Tensor to_image(const Tensor& x, const ImageOptions& options = {});

/// Converts a picture's stored values to a float32 tensor, by default in 0..1.
///
/// `picture` is as `Engine::image_input`, `Engine::snapshot` and decoded files give it: [H, W] or [H, W, C],
/// with integers in 0..255 or floats in 0..1. It has up to 4 channels. One channel is grey, and two are red
/// and green.
TESSERA_API Tensor from_image(const Tensor& picture, const ImageOptions& options = {});

enum class YuvMatrix { Bt601, Bt709, Bt2020 };

enum class YuvRange {
  Limited,  ///< Luma 16..235 and chroma 16..240, as most video has.
  Full,
};

/// The planes of a frame. Half of an odd size rounds up.
enum class YuvFormat {
  Nv12,  ///< Y [H, W, 1] and UV [H/2, W/2, 2].
  I420,  ///< Y [H, W, 1], and U and V [H/2, W/2, 1].
  I444,  ///< Y, U and V, each [H, W, 1].
  I422,  ///< Y [H, W, 1], and U and V [H, W/2, 1].
  Grey,  ///< Y alone.
};

/// Where a chroma sample lies among the pixels that it covers.
enum class ChromaSiting {
  Centre,   ///< As in JPEG.
  Left,     ///< On their first column, as in MPEG-2, H.264 and 4:2:2.
  TopLeft,  ///< On their first column and their first row.
};

struct YuvOptions {
  YuvMatrix matrix = YuvMatrix::Bt709;
  YuvRange range = YuvRange::Limited;
  /// How `from_yuv` enlarges chroma along an axis on which it is centred. Along any other axis, it always
  /// interpolates.
  Filter chroma_filter = Filter::Nearest;
  ChromaSiting siting = ChromaSiting::Centre;
  int bits = 8;  ///< Bits of a sample, from 8 to 16.
  /// Rows of 4:2:0 chroma belong to the two fields in turn. Each is repeated within its field.
  bool interlaced = false;
  /// Keeps RGB within 0..1. Turn it off so that values outside the RGB gamut survive a round trip.
  bool clamp = true;
  /// Each sample lies in the top `bits` of a 16-bit word, as in P010. Planes hold those words.
  bool high_bits = false;
  ImageLayout layout = ImageLayout::Auto;  ///< Of the picture that `to_yuv` takes.
};

/// The bytes of two pixels in a packed 4:2:2 frame.
enum class YuyvOrder { Yuyv, Uyvy };

/// Converts a frame's planes to RGB, as float32 [H, W, 3] in 0..1.
///
/// The format is recognised from the planes' shapes, and a plane of one channel may be [H, W]. Planes hold
/// integers of `bits` bits, or floats in which 0..1 spans that range.
TESSERA_API Tensor from_yuv(const std::vector<Tensor>& planes, const YuvOptions& options = {});

/// As `from_yuv`, for a packed 4:2:2 frame such as webcams give. That is [H, W, 2] or [H, W/2, 4], and its
/// width must be even.
TESSERA_API Tensor from_yuyv(const Tensor& packed, const YuvOptions& options = {},
                             YuyvOrder order = YuyvOrder::Yuyv);

/// Converts a picture, as `draw` takes it, to YUV planes. They are uint8, or int32 for more than 8 bits.
/// Alpha is dropped.
///
/// Centred chroma is the mean of its pixels. Other chroma is filtered so as to undo `from_yuv`.
TESSERA_API std::vector<Tensor> to_yuv(const Tensor& x, YuvFormat format, const YuvOptions& options = {});

}  // namespace tessera
