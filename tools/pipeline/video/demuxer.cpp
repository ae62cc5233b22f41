#include "tools/pipeline/video/demuxer.hpp"

#include <algorithm>
#include <array>
#include <fstream>

#include "tools/pipeline/paths.hpp"
#include "tools/pipeline/video/frame_reader.hpp"

extern "C" {
#include <libavutil/avstring.h>
#include <libavutil/opt.h>
}

namespace tessera::pipeline {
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

}  // namespace tessera::pipeline
