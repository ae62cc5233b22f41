#include "tools/pipeline/video/pixel_formats.hpp"

extern "C" {
#include <libavutil/pixdesc.h>
}

namespace tessera::pipeline {

std::optional<Y4mFormat> planes_of(AVPixelFormat format) {
  const AVPixFmtDescriptor& form = *av_pix_fmt_desc_get(format);
  if ((form.flags & ~(AV_PIX_FMT_FLAG_PLANAR | AV_PIX_FMT_FLAG_ALPHA)) != 0 || form.nb_components == 2 ||
      av_pix_fmt_count_planes(format) != form.nb_components || form.comp[0].shift != 0 ||
      form.log2_chroma_w > 1 || form.log2_chroma_h > form.log2_chroma_w) {
    return {};
  }
  const YuvFormat layout = form.nb_components == 1   ? YuvFormat::Grey
                           : form.log2_chroma_h == 1 ? YuvFormat::I420
                           : form.log2_chroma_w == 1 ? YuvFormat::I422
                                                     : YuvFormat::I444;
  return Y4mFormat{.layout = layout, .bits = form.comp[0].depth, .has_alpha = form.nb_components == 4};
}

AVPixelFormat pixel_format_of(Y4mFormat planes) {
  if (planes.has_alpha && planes.layout == YuvFormat::Grey) planes.layout = YuvFormat::I444;
  for (const int bits : {planes.bits, 16}) {
    for (const AVPixFmtDescriptor* form = nullptr; (form = av_pix_fmt_desc_next(form)) != nullptr;) {
      const AVPixelFormat format = av_pix_fmt_desc_get_id(form);
      const std::optional<Y4mFormat> its = planes_of(format);
      if (its && its->layout == planes.layout && its->bits == bits && its->has_alpha == planes.has_alpha)
        return format;
    }
  }
  return AV_PIX_FMT_NONE;
}

bool is_rgb(AVPixelFormat format) {
  return (av_pix_fmt_desc_get(format)->flags & (AV_PIX_FMT_FLAG_RGB | AV_PIX_FMT_FLAG_PAL)) != 0;
}

bool implies_full_range(AVPixelFormat format) {
  return std::string_view(av_get_pix_fmt_name(format)).starts_with("yuvj");
}

std::optional<YuvMatrix> matrix_of(AVColorSpace tag) {
  if (tag == AVCOL_SPC_BT709) return YuvMatrix::Bt709;
  if (tag == AVCOL_SPC_BT470BG || tag == AVCOL_SPC_SMPTE170M) return YuvMatrix::Bt601;
  return tag == AVCOL_SPC_BT2020_NCL ? std::optional(YuvMatrix::Bt2020) : std::nullopt;
}

AVColorSpace tag_of(YuvMatrix matrix) {
  return matrix == YuvMatrix::Bt601   ? AVCOL_SPC_SMPTE170M
         : matrix == YuvMatrix::Bt709 ? AVCOL_SPC_BT709
                                      : AVCOL_SPC_BT2020_NCL;
}

}  // namespace tessera::pipeline
