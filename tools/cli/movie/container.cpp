#include "tools/cli/movie/container.hpp"

#include <algorithm>

#include "tools/cli/frames.hpp"

extern "C" {
#include <libavutil/avstring.h>
#include <libavutil/opt.h>
}

namespace tessera::cli {

Muxer::Muxer(OutputStream& output, std::string format) : output_(output), format_(std::move(format)) {
  take_av_complaint();
  AVFormatContext* context = nullptr;
  // By its extension, an .m4v would be limited to what an iPod plays.
  check(avformat_alloc_output_context2(&context, nullptr, nullptr,
                                       format_ == "m4v" ? ".mp4" : ("." + format_).c_str()));
  context_.reset(context);
  // For FLAC in MP4.
  context->strict_std_compliance = FF_COMPLIANCE_EXPERIMENTAL;

  static constexpr auto attempt = [](void* opaque, const auto& action) {
    Muxer& self = *static_cast<Muxer*>(opaque);
    try {
      action(self.output_);
    } catch (const std::exception&) {
      self.output_error_ = std::current_exception();
    }
    return !self.output_error_;
  };
  const auto write_bytes = [](void* opaque, std::uint8_t* bytes, int count) {
    const std::span data(bytes, static_cast<std::size_t>(count));
    return attempt(opaque, [&](OutputStream& file) { file.write(std::as_bytes(data)); }) ? count
                                                                                         : AVERROR(EIO);
  };
  const auto seek = [](void* opaque, std::int64_t offset, int whence) -> std::int64_t {
    return whence == SEEK_SET && attempt(opaque, [&](OutputStream& file) { file.seek(offset); }) ? offset
                                                                                                 : -1;
  };
  constexpr int buffer_bytes = 1 << 16;
  context->pb = allocated(avio_alloc_context(static_cast<unsigned char*>(allocated(av_malloc(buffer_bytes))),
                                             buffer_bytes, 1, this, nullptr, write_bytes,
                                             output.can_seek() ? +seek : nullptr));
  // An MP4 that cannot be rewound is written in fragments. Other muxers have no such option.
  if (!output.can_seek())
    av_opt_set(context, "movflags", "+frag_keyframe+delay_moov+default_base_moof", AV_OPT_SEARCH_CHILDREN);
}

Muxer::~Muxer() {
  AVIOContext* file = context_->pb;
  context_.reset();
  av_freep(static_cast<void*>(&file->buffer));
  avio_context_free(&file);
}

bool Muxer::holds(AVCodecID codec) const {
  // These two muxers do not tell.
  const std::string_view name = avcodec_get_name(codec);
  if (format_ == "webm") return is_one_of(name, "vp8|vp9|av1|opus|vorbis|webvtt");
  if (format_ == "ts") {
    return is_one_of(
        name, "h264|hevc|mpeg2video|mpeg4|aac|aac_latm|ac3|eac3|dts|mp2|mp3|opus|dvb_subtitle|dvb_teletext");
  }
  // FFmpeg claims that Matroska holds any sound, and that QuickTime holds MP4's.
  if (format_ == "mkv" && is_one_of(name, "pcm_bluray|pcm_dvd|aac_latm")) return false;
  if (format_ == "mkv" && avcodec_get_type(codec) == AVMEDIA_TYPE_VIDEO) return true;
  if (format_ == "mov" && is_one_of(name, "flac|opus|truehd")) return false;
  return avformat_query_codec(context_->oformat, codec, FF_COMPLIANCE_NORMAL) == 1;
}

AvCodec Muxer::make_encoder(const AVCodec& codec) const {
  AvCodec encoder(allocated(avcodec_alloc_context3(&codec)));
  if ((context_->oformat->flags & AVFMT_GLOBALHEADER) != 0) encoder->flags |= AV_CODEC_FLAG_GLOBAL_HEADER;
  return encoder;
}

AVStream& Muxer::add_stream(const AVStream* like, AVRational time_base) {
  AVStream& stream = *allocated(avformat_new_stream(context_.get(), nullptr));
  stream.time_base = time_base;
  if (like == nullptr) return stream;
  stream.disposition = like->disposition;
  const AVDictionaryEntry* tag = nullptr;
  while ((tag = av_dict_get(like->metadata, "", tag, AV_DICT_IGNORE_SUFFIX)) != nullptr) {
    // Others tell of the old encoding, such as its rate and its size.
    for (const char* key : {"language", "title", "handler_name", "timecode", "filename", "mimetype"}) {
      if (av_strcasecmp(tag->key, key) == 0) av_dict_set(&stream.metadata, key, tag->value, 0);
    }
  }
  return stream;
}

void Muxer::check(int status) {
  if (output_error_) std::rethrow_exception(output_error_);
  check_av(status, "cannot write " + format_);
}

void Muxer::begin() { check(avformat_write_header(context_.get(), nullptr)); }

void Muxer::write(AVPacket& packet, const AVStream& stream, AVRational time_base) {
  av_packet_rescale_ts(&packet, time_base, stream.time_base);
  packet.stream_index = stream.index;
  packet.pos = -1;
  // Where recordings were joined, their sound may overlap a little.
  if (packet.dts != AV_NOPTS_VALUE && stream.codecpar->codec_type == AVMEDIA_TYPE_AUDIO) {
    std::int64_t& last = last_times_.emplace(stream.index, packet.dts - 1).first->second;
    packet.pts = packet.dts = last = std::max(packet.dts, last + 1);
  }
  check(av_interleaved_write_frame(context_.get(), &packet));
}

void Muxer::finish() { check(av_write_trailer(context_.get())); }

}  // namespace tessera::cli
