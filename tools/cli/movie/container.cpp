#include "tools/cli/movie/container.hpp"

#include <algorithm>
#include <array>
#include <fstream>

#include "tools/cli/frames.hpp"

extern "C" {
#include <libavutil/avstring.h>
#include <libavutil/opt.h>
}

namespace tessera::cli {
namespace {

/// No playlists, which would open other files. Sound alone is among them so that it is told what it lacks.
constexpr const char* trusted_demuxers =
    "mov,matroska,avi,mpegts,mpeg,flv,mxf,asf,ogg,dv,ivf,nut,h264,hevc,m4v,mpegvideo,mp3,wav,flac,aac";

}  // namespace

bool is_movie_file(const std::string& path) {
  if (is_one_of(extension_of(path), movie_extensions)) return true;
  constexpr int probed_bytes = 4096;
  std::array<unsigned char, probed_bytes + AVPROBE_PADDING_SIZE> start{};
  std::ifstream file(path, std::ios::binary);
  file.read(reinterpret_cast<char*>(start.data()), probed_bytes);
  const AVProbeData probe{path.c_str(), start.data(), static_cast<int>(file.gcount())};
  int score = AVPROBE_SCORE_RETRY - 1;
  take_av_complaint();
  const AVInputFormat* format = av_probe_input_format2(&probe, 1, &score);
  return format != nullptr && av_match_list(format->name, trusted_demuxers, ',') > 0;
}

Demuxer::Demuxer(const std::string& path) : path_(path) {
  const InputStream readable(path);
  take_av_complaint();
  AVFormatContext* context = allocated(avformat_alloc_context());
  av_opt_set(context, "protocol_whitelist", "file", 0);
  av_opt_set(context, "format_whitelist", trusted_demuxers, 0);
  // Without the prefix, a name with a colon would be a URL.
  check_av(avformat_open_input(&context, ("file:" + path).c_str(), nullptr, nullptr),
           path + " is truncated, damaged or not a video");
  context_.reset(context);
  check(avformat_find_stream_info(context, nullptr));

  if (context->start_time != AV_NOPTS_VALUE) clock_start_ = context->start_time;

  for (AVStream* stream : std::span(context->streams, context->nb_streams)) {
    const bool is_video = stream->codecpar->codec_type == AVMEDIA_TYPE_VIDEO &&
                          (stream->disposition & AV_DISPOSITION_ATTACHED_PIC) == 0;
    if (is_video && video_ == nullptr) video_ = stream;
  }
  if (video_ == nullptr) throw Error(ErrorCode::BadFormat, path + " has no video stream");
  if (lacks_its_end()) fail_truncated();
}

bool Demuxer::lacks_its_end() const {
  const std::int64_t size = avio_size(context_->pb);
  std::int64_t packet_size = 0;
  if (av_opt_get_int(context_.get(), "ts_packetsize", AV_OPT_SEARCH_CHILDREN, &packet_size) >= 0 &&
      packet_size > 0)
    return size % packet_size != 0;
  if (std::string_view(context_->iformat->name) == "ogg") {
    // The last page, which has under 64 KiB, is marked as that.
    std::string end(static_cast<std::size_t>(std::min<std::int64_t>(size, 1 << 16)), '\0');
    std::ifstream(path_, std::ios::binary)
        .seekg(-std::ssize(end), std::ios::end)
        .read(end.data(), std::ssize(end));
    const std::string page = end.substr(std::min(end.rfind("OggS"), end.size()));
    constexpr std::size_t header_bytes = 27;
    if (page.size() < header_bytes || (page[5] & 4) == 0) return true;
    // The header ends in the number of segments, and the length of each follows.
    const auto segments = static_cast<unsigned char>(page[header_bytes - 1]);
    std::size_t length = header_bytes + segments;
    for (const char segment : page.substr(header_bytes, segments))
      length += static_cast<unsigned char>(segment);
    return page.size() < length;
  }
  return std::ranges::any_of(std::span(context_->streams, context_->nb_streams), [&](AVStream* stream) {
    const AVIndexEntry* last = avformat_index_get_entry(stream, avformat_index_get_entries_count(stream) - 1);
    return last != nullptr && last->pos + last->size > size;
  });
}

/// Broadcast formats carry a clock that started long before the recording, and that jumps where two are
/// joined.
void Demuxer::steady_clock(AVPacket& packet) {
  constexpr AVRational microseconds{1, AV_TIME_BASE};
  const AVStream& stream = *context_->streams[packet.stream_index];
  const AVMediaType type = stream.codecpar->codec_type;
  if (packet.dts != AV_NOPTS_VALUE && (type == AVMEDIA_TYPE_VIDEO || type == AVMEDIA_TYPE_AUDIO)) {
    const std::int64_t time = av_rescale_q(packet.dts, stream.time_base, microseconds);
    std::int64_t& due = due_.emplace(packet.stream_index, time - clock_start_).first->second;
    const std::int64_t jump = time - clock_start_ - due;
    if (jump < -AV_TIME_BASE / 4 || jump > 10 * AV_TIME_BASE) clock_start_ += jump;
    due = time - clock_start_ + av_rescale_q(packet.duration, stream.time_base, microseconds);
  }
  const std::int64_t start = av_rescale_q(clock_start_, microseconds, stream.time_base);
  for (std::int64_t* time : {&packet.pts, &packet.dts}) *time -= *time == AV_NOPTS_VALUE ? 0 : start;
}

void Demuxer::fail_truncated() const {
  throw Error(ErrorCode::BadFormat, path_ + " is truncated or damaged");
}

void Demuxer::check(int status) const {
  // Matroska's reader tells of this only in the log.
  if (status >= 0 || status == AVERROR_EOF) {
    if (take_av_complaint().find("ended prematurely") != std::string::npos) fail_truncated();
  } else {
    check_av(status, path_ + " is truncated or damaged");
  }
}

AvPacket Demuxer::read() {
  AvPacket packet(allocated(av_packet_alloc()));
  const int status = av_read_frame(context_.get(), packet.get());
  check(status);
  if (status == AVERROR_EOF) {
    // An AVI's index is at its end, but its header counts the frames.
    if (std::string_view(context_->iformat->name) == "avi" && video_end_ < video_->nb_frames)
      fail_truncated();
    return nullptr;
  }
  if ((packet->flags & AV_PKT_FLAG_CORRUPT) != 0) fail_truncated();
  if (packet->stream_index == video_->index)
    video_end_ = packet->dts + std::max<std::int64_t>(packet->duration, 1);
  if ((context_->iformat->flags & AVFMT_TS_DISCONT) != 0) steady_clock(*packet);
  return packet;
}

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
