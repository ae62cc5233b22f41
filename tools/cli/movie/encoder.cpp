#include "tools/cli/movie/encoder.hpp"

#include <algorithm>
#include <cmath>

#include "tools/pipeline/command_line.hpp"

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
    pipeline::fail_usage("--codec: FFmpeg has no video encoder '{}'; 'ffmpeg -encoders' lists them", name);
  if (!muxer.holds(codec->id))
    pipeline::fail_usage("--codec: {} cannot hold {}; write .mkv", muxer.format(),
                         avcodec_get_name(codec->id));
  return *codec;
}

bool is_lossless(const AVCodec& codec) {
  return (avcodec_descriptor_get(codec.id)->props & AV_CODEC_PROP_LOSSY) == 0;
}

void set_quality(AVCodecContext& encoder, int quality) {
  if (is_lossless(*encoder.codec))
    pipeline::fail_usage("--quality has no effect on {}, which is lossless", encoder.codec->name);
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
  // The quantiser of MPEG and JPEG, from 1 to 31.
  encoder.flags |= AV_CODEC_FLAG_QSCALE;
  encoder.global_quality = static_cast<int>(FF_QP2LAMBDA * (1 + 30 * loss));
  encoder.qmin = 1;
}

}  // namespace tessera::cli
