#pragma once

// Between pictures and the tensors that models take and give. All of these fuse with the work around them.
// <tessera/ops/operand.hpp> gives the rules of ownership, thread and blocking.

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

/// pixel = (tensor - bias) * scale, where pixels span 0..255. Each is one value for all channels, or one for
/// each of red, green, blue and alpha, whatever the tensor's order. What is left out, such as a fourth value,
/// takes the default: a bias of 0, and a scale of 255, or of 1 for an integer tensor.
struct PixelScale {
  std::vector<float> scale;
  std::vector<float> bias;
};

/// For tensor = (pixel / 255 - mean) / deviation, as models are commonly trained.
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
  /// Off, `to_image` gives float32 where 0..1 spans the bytes, neither clamped nor rounded.
  bool quantise = true;
};

/// The RGBA picture in `x`, as uint8 [H, W, 4], whose texture is an ordinary RGBA8 one. A batch axis must
/// have size 1. Values clamp, NaN is 0 and halves round up. Without an alpha channel, alpha is 255.
TESSERA_API Tensor to_image(const Tensor& x, const ImageOptions& options = {});

/// A float32 tensor from the stored values of a picture, [H, W] or [H, W, C] with C up to 4, as
/// `Engine::image_input`, `Engine::snapshot` and decoded files give them: integers in 0..255 or floats in
/// 0..1. One channel is grey, and two are red and green.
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
  /// How `from_yuv` enlarges chroma along an axis on which it is centred. Along others it interpolates.
  Filter chroma_filter = Filter::Nearest;
  ChromaSiting siting = ChromaSiting::Centre;
  int bits = 8;  ///< Of a sample, from 8 to 16.
  /// Rows of 4:2:0 chroma belong to the two fields in turn. Each is repeated within its field.
  bool interlaced = false;
  /// Off, RGB may leave 0..1, so that values outside its gamut survive the way there and back.
  bool clamp = true;
  /// Each sample lies in the top `bits` of a 16-bit word, as in P010. Planes hold those words.
  bool high_bits = false;
  ImageLayout layout = ImageLayout::Auto;  ///< Of the picture that `to_yuv` takes.
};

/// The bytes of two pixels in a packed 4:2:2 frame.
enum class YuyvOrder { Yuyv, Uyvy };

/// The RGB picture in a frame's planes, as float32 [H, W, 3] in 0..1. The planes' shapes tell the format, and
/// a plane of one channel may be [H, W]. They hold integers of `bits` bits, or floats where 0..1 spans those.
TESSERA_API Tensor from_yuv(const std::vector<Tensor>& planes, const YuvOptions& options = {});

/// The same from a packed 4:2:2 frame, as webcams give it: [H, W, 2] or [H, W/2, 4], with an even width.
TESSERA_API Tensor from_yuyv(const Tensor& packed, const YuvOptions& options = {},
                             YuyvOrder order = YuyvOrder::Yuyv);

/// The planes of a picture as `draw` takes it: uint8, or int32 for more than 8 bits. Alpha is dropped.
/// Centred chroma is the mean of its pixels, and other chroma is filtered so as to undo `from_yuv`.
TESSERA_API std::vector<Tensor> to_yuv(const Tensor& x, YuvFormat format, const YuvOptions& options = {});

}  // namespace tessera
