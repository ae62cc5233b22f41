#include "tools/cli/movie/encoder.hpp"

#include <algorithm>
#include <cmath>

#include "tools/cli/run_options.hpp"

extern "C" {
#include <libavutil/opt.h>
}

namespace tessera::cli {

const AVCodec& find_video_encoder(const std::string& name, const Muxer& muxer) {
  const AVCodec* codec = nullptr;
  if (name.empty()) {
    if (muxer.holds(AV_CODEC_ID_H264)) codec = avcodec_find_encoder_by_name("libx264");
    if (codec == nullptr) codec = avcodec_find_encoder(muxer.context().oformat->video_codec);
  } else if (codec = avcodec_find_encoder_by_name(name.c_str()); codec == nullptr) {
    const AVCodecDescriptor* kind = avcodec_descriptor_get_by_name(name == "h265" ? "hevc" : name.c_str());
    if (kind != nullptr) codec = avcodec_find_encoder(kind->id);
  }
  if (codec == nullptr || codec->type != AVMEDIA_TYPE_VIDEO)
    fail_usage("--codec: FFmpeg has no video encoder '{}'; 'ffmpeg -encoders' lists them", name);
  if (!muxer.holds(codec->id))
    fail_usage("--codec: {} cannot hold {}; write .mkv", muxer.format(), avcodec_get_name(codec->id));
  return *codec;
}

bool is_lossless(const AVCodec& codec) {
  return (avcodec_descriptor_get(codec.id)->props & AV_CODEC_PROP_LOSSY) == 0;
}

void fit_colour(FrameFormat& format, AVCodecID codec, const std::string& container) {
  const std::string_view name = avcodec_get_name(codec);
  const bool codec_tells = is_one_of(name, "h264|hevc|vp9|av1");
  const bool container_tells = container != "avi" && container != "ts";
  if (is_one_of(name, "mjpeg|vp8")) {
    format.matrix = YuvMatrix::Bt601;
  } else if (format.matrix && !codec_tells && !container_tells && name != "mpeg2video") {
    format.matrix = format.header.usual_matrix();
  }
  if (name == "mjpeg") {
    format.header.range = YuvRange::Full;
  } else if (!codec_tells && format.header.format.layout != YuvFormat::Grey &&
             (!container_tells || is_one_of(name, "vp8|prores|dnxhd|mpeg1video|mpeg2video"))) {
    format.header.range = YuvRange::Limited;
  }
}

void set_quality(AVCodecContext& encoder, int quality) {
  const double loss = 1 - quality / 100.0;
  for (const char* option : {"crf", "cq"}) {
    if (av_opt_find(&encoder, option, nullptr, 0, AV_OPT_SEARCH_CHILDREN) == nullptr) continue;
    // 90 is x264's 16, where most people see no loss. Few players take its 0.
    const double worst =
        encoder.codec_id == AV_CODEC_ID_H264 || encoder.codec_id == AV_CODEC_ID_HEVC ? 51 : 63;
    av_opt_set_int(&encoder, option, std::max(std::lround(worst * std::sqrt(loss)), 1L),
                   AV_OPT_SEARCH_CHILDREN);
    encoder.bit_rate = 0;
    return;
  }
  // These take the quantiser of MPEG and JPEG, from 1 to 31. Others ignore it.
  if (!is_one_of(encoder.codec->name, "mpeg1video|mpeg2video|mpeg4|libxvid|mjpeg|prores_ks")) {
    fail_usage("--quality has no effect on {}{}", encoder.codec->name,
               is_lossless(*encoder.codec) ? ", which is lossless" : "");
  }
  encoder.flags |= AV_CODEC_FLAG_QSCALE;
  encoder.global_quality = static_cast<int>(FF_QP2LAMBDA * (1 + 30 * loss));
  encoder.qmin = 1;
}

}  // namespace tessera::cli
