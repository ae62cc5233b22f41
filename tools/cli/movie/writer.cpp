#include <algorithm>
#include <array>
#include <cstring>
#include <map>
#include <utility>

#include "tools/cli/movie/encoder.hpp"
#include "tools/cli/movie/tracks.hpp"
#include "tools/pipeline/video/movie_reader.hpp"
#include "tools/pipeline/video/pixel_formats.hpp"

extern "C" {
#include <libavutil/avstring.h>
#include <libavutil/imgutils.h>
#include <libavutil/opt.h>
#include <libavutil/parseutils.h>
#include <libavutil/pixdesc.h>
}

namespace tessera::cli {
namespace {

AVRational ratio_in(const std::string& text, AVRational otherwise) {
  AVRational ratio{};
  return av_parse_ratio(&ratio, text.c_str(), INT_MAX, 0, nullptr) >= 0 && ratio.num > 0 && ratio.den > 0
             ? ratio
             : otherwise;
}

/// The title, date and such, and the chapters.
void copy_tags(const AVFormatContext& from, AVFormatContext& to, io::KeptMetadata kept) {
  const AVDictionaryEntry* tag = nullptr;
  while (kept != io::KeptMetadata::Nothing &&
         (tag = av_dict_get(from.metadata, "", tag, AV_DICT_IGNORE_SUFFIX)) != nullptr) {
    const bool tells_place = av_stristr(tag->key, "location") != nullptr ||
                             av_stristr(tag->key, "xyz") != nullptr || av_stristr(tag->key, "gps") != nullptr;
    if (kept == io::KeptMetadata::All || !tells_place) av_dict_set(&to.metadata, tag->key, tag->value, 0);
  }
  for (const AVChapter* chapter : std::span(from.chapters, from.nb_chapters)) {
    auto* copy = static_cast<AVChapter*>(allocated(av_memdup(chapter, sizeof *chapter)));
    copy->metadata = nullptr;
    av_dict_copy(&copy->metadata, chapter->metadata, 0);
    av_dynarray_add(static_cast<void*>(&to.chapters), reinterpret_cast<int*>(&to.nb_chapters), copy);
  }
}

/// What tells a player how to show the frames.
void copy_side_data(const AVStream& from, AVStream& to, bool keeps_turn) {
  for (const AVPacketSideDataType type :
       {AV_PKT_DATA_DISPLAYMATRIX, AV_PKT_DATA_MASTERING_DISPLAY_METADATA, AV_PKT_DATA_CONTENT_LIGHT_LEVEL,
        AV_PKT_DATA_ICC_PROFILE, AV_PKT_DATA_SPHERICAL, AV_PKT_DATA_STEREO3D}) {
    if (type == AV_PKT_DATA_DISPLAYMATRIX && !keeps_turn) continue;
    std::size_t size = 0;
    if (const std::uint8_t* data = av_stream_get_side_data(&from, type, &size))
      std::memcpy(allocated(av_stream_new_side_data(&to, type, size)), data, size);
  }
}

class MovieWriter : public FrameWriter {
 public:
  MovieWriter(OutputStream& output, const std::string& format, const FrameReader& source,
              const RunOptions& options, const Say& say)
      : options_(options),
        reader_(dynamic_cast<const MovieReader*>(&source)),
        muxer_(output, format),
        codec_(find_video_encoder(options.codec, muxer_)),
        encoder_(muxer_.make_encoder(codec_)) {
    if (options.flags_used.contains("--quality")) set_quality(*encoder_, options.encode.quality);
    encoder_->framerate = ratio_in(source.format().header.parameter("F"), {25, 1});
    // A reader of its own keeps the other streams in step with the frames that are written, and holds none
    // back.
    if (reader_ != nullptr) source_.emplace(reader_->path());
    time_base_ = source_ ? source_->video().time_base : av_inv_q(encoder_->framerate);
    const bool counts_frames = format == "avi" || codec_.supported_framerates != nullptr ||
                               (encoder_->codec_id == AV_CODEC_ID_MPEG4 && time_base_.den > UINT16_MAX);
    encoder_->time_base = counts_frames ? av_inv_q(encoder_->framerate) : time_base_;
    stream_ = &muxer_.add_stream(source_ ? &source_->video() : nullptr, encoder_->time_base);
    if (!source_) return;

    const AVFormatContext& file = source_->context();
    copy_tags(file, muxer_.context(), options.encode.metadata);
    // The keys of phones, such as their make, have no atom of their own.
    if (av_dict_get(muxer_.context().metadata, "com.", nullptr, AV_DICT_IGNORE_SUFFIX) != nullptr &&
        options.encode.metadata == io::KeptMetadata::All)
      av_opt_set(&muxer_.context(), "movflags", "+use_metadata_tags", AV_OPT_SEARCH_CHILDREN);
    for (const AVStream* stream : std::span(file.streams, file.nb_streams))
      tracks_.push_back(stream == &source_->video() ? nullptr : make_track(*source_, *stream, muxer_, say));
    if (std::ranges::any_of(tracks_, [](const auto& track) { return track != nullptr; }))
      ahead_ = source_->read();
  }

  FrameFormat open(FrameFormat wanted, int channels) override {
    fit_colour(wanted, codec_.id, muxer_.format());
    choose_pixel_format(wanted, channels);
    describe(wanted);
    encoder_->thread_count = 0;
    // It prints on its own.
    av_opt_set(encoder_.get(), "x265-params", "log-level=error", AV_OPT_SEARCH_CHILDREN);
    const bool is_odd = encoder_->width % 2 != 0 || encoder_->height % 2 != 0;
    check_av(avcodec_open2(encoder_.get(), nullptr, nullptr),
             fmt::format("{} cannot encode {}x{} frames{}", codec_.name, encoder_->width, encoder_->height,
                         is_odd ? " (crop or pad them to even sides)" : ""));
    check(avcodec_parameters_from_context(stream_->codecpar, encoder_.get()));
    stream_->sample_aspect_ratio = encoder_->sample_aspect_ratio;
    stream_->avg_frame_rate = encoder_->framerate;
    // Apple's players take no other.
    if (encoder_->codec_id == AV_CODEC_ID_HEVC && is_one_of(muxer_.format(), quicktime_formats))
      stream_->codecpar->codec_tag = MKTAG('h', 'v', 'c', '1');
    if (source_) copy_side_data(source_->video(), *stream_, is_one_of(muxer_.format(), quicktime_formats));
    if (wanted.matrix || wanted.header.range == YuvRange::Full)
      av_opt_set(&muxer_.context(), "movflags", "+write_colr", AV_OPT_SEARCH_CHILDREN);
    muxer_.begin();
    return format_ = wanted;
  }

  void write(const std::vector<std::span<const std::byte>>& planes, const FrameTime& time) override {
    AvFrame frame = make_av_frame(handed_format_, encoder_->width, encoder_->height);
    std::array<int, 4> row_bytes{};
    std::array<const std::uint8_t*, 4> data{};
    check(av_image_fill_linesizes(row_bytes.data(), handed_format_, frame->width));
    for (std::size_t i = 0; i < planes.size(); ++i)
      data.at(i) = reinterpret_cast<const std::uint8_t*>(planes[i].data());
    av_image_copy(frame->data, frame->linesize, data.data(), row_bytes.data(), handed_format_, frame->width,
                  frame->height);
    if (handed_format_ != encoder_->pix_fmt) {
      const AvFrame handed =
          std::exchange(frame, make_av_frame(encoder_->pix_fmt, frame->width, frame->height));
      converter_.convert(*handed, *frame, tag_of(format_.matrix.value_or(format_.header.usual_matrix())),
                         format_.header.range == YuvRange::Full);
    }
    frame->quality = encoder_->global_quality;
    frame->color_range = encoder_->color_range;
    frame->colorspace = encoder_->colorspace;
    frame->color_primaries = encoder_->color_primaries;
    frame->color_trc = encoder_->color_trc;
    frame->sample_aspect_ratio = encoder_->sample_aspect_ratio;
    frame->interlaced_frame = encoder_->field_order != AV_FIELD_PROGRESSIVE ? 1 : 0;
    frame->top_field_first = encoder_->field_order == AV_FIELD_TT ? 1 : 0;
    frame->pts = last_time_ =
        std::max(av_rescale_q(time.start, time_base_, encoder_->time_base), last_time_ + 1);
    durations_[frame->pts] =
        std::max<std::int64_t>(av_rescale_q(time.duration, time_base_, encoder_->time_base), 1);
    ++frames_;
    encode(frame.get());
  }

  void finish() override {
    encode(nullptr);
    copy_tracks_until(INT64_MAX);
    for (const auto& track : tracks_) {
      if (track) track->write(nullptr);
    }
    muxer_.finish();
  }

 private:
  void check(int status) const { check_av(status, fmt::format("{} failed", codec_.name)); }

  /// The nearest that the encoder has. The GPU makes it if it can, and otherwise something that is converted.
  void choose_pixel_format(FrameFormat& format, int channels) {
    Y4mFormat& planes = format.header.format;
    planes.has_alpha = channels == 4;
    if (options_.depth != 0) planes.bits = std::min(options_.depth, 16);
    AVPixelFormat stored = format.rgb_channels > 0 && is_lossless(codec_)
                               ? (planes.has_alpha ? AV_PIX_FMT_RGB32 : AV_PIX_FMT_0RGB32)
                               : pixel_format_of(planes);
    if (const AVPixelFormat* offered = codec_.pix_fmts)
      stored = avcodec_find_best_pix_fmt_of_list(offered, stored, planes.has_alpha ? 1 : 0, nullptr);
    encoder_->pix_fmt = stored;
    planes.has_alpha = planes.has_alpha && (av_pix_fmt_desc_get(stored)->flags & AV_PIX_FMT_FLAG_ALPHA) != 0;

    format.rgb_channels = is_rgb(stored) && planes.bits == 8 ? 4 : 0;
    handed_format_ = format.rgb_channels > 0 ? AV_PIX_FMT_RGBA
                     : planes_of(stored)     ? stored
                                             : pixel_format_of(planes);
    if (format.rgb_channels > 0) return;
    const ChromaSiting siting = planes.siting;
    planes = *planes_of(handed_format_);
    planes.siting = siting;
  }

  void describe(const FrameFormat& format) {
    const Y4mHeader& header = format.header;
    encoder_->width = static_cast<int>(header.width);
    encoder_->height = static_cast<int>(header.height);
    encoder_->sample_aspect_ratio = ratio_in(header.parameter("A"), {0, 1});
    const std::string fields = header.parameter("I");
    encoder_->field_order = fields == "t" ? AV_FIELD_TT : fields == "b" ? AV_FIELD_BB : AV_FIELD_PROGRESSIVE;
    if (encoder_->field_order != AV_FIELD_PROGRESSIVE)
      encoder_->flags |= AV_CODEC_FLAG_INTERLACED_DCT | AV_CODEC_FLAG_INTERLACED_ME;
    const AVFrame* tags = reader_ != nullptr ? &reader_->tags() : nullptr;
    if (tags != nullptr) {
      encoder_->color_primaries = tags->color_primaries;
      encoder_->color_trc = tags->color_trc;
    }
    if (is_rgb(encoder_->pix_fmt)) return;
    if (header.range == YuvRange::Full) {
      encoder_->color_range = AVCOL_RANGE_JPEG;
    } else if (format.matrix || header.format.layout == YuvFormat::Grey ||
               (tags != nullptr && tags->color_range == AVCOL_RANGE_MPEG)) {
      encoder_->color_range = AVCOL_RANGE_MPEG;
    }
    // BT.601 has two tags.
    if (format.matrix) {
      encoder_->colorspace = tags != nullptr && matrix_of(tags->colorspace) == format.matrix
                                 ? tags->colorspace
                                 : tag_of(*format.matrix);
    }
    const ChromaSiting siting = header.format.siting;
    encoder_->chroma_sample_location = siting == ChromaSiting::Centre ? AVCHROMA_LOC_CENTER
                                       : siting == ChromaSiting::Left ? AVCHROMA_LOC_LEFT
                                                                      : AVCHROMA_LOC_TOPLEFT;
  }

  void encode(const AVFrame* frame) {
    check(avcodec_send_frame(encoder_.get(), frame));
    const AvPacket packet(allocated(av_packet_alloc()));
    while (true) {
      const int status = avcodec_receive_packet(encoder_.get(), packet.get());
      if (status == AVERROR(EAGAIN) || status == AVERROR_EOF) return;
      check(status);
      // x265 leaves the decoding times of so short a video unset. Two frames are never reordered.
      if (frame == nullptr && frames_ <= 2) packet->dts = packet->pts;
      if (const auto known = durations_.extract(packet->pts)) packet->duration = known.mapped();
      copy_tracks_until(av_rescale_q(packet->dts, encoder_->time_base, time_base_));
      muxer_.write(*packet, *stream_, encoder_->time_base);
    }
  }

  /// Up to the source's video packet of this time.
  void copy_tracks_until(std::int64_t time) {
    for (; ahead_; ahead_ = source_->read()) {
      const auto index = static_cast<std::size_t>(ahead_->stream_index);
      if (ahead_->stream_index == source_->video().index && ahead_->dts > time) return;
      // A broadcast can gain streams on the way.
      if (index < tracks_.size() && tracks_[index]) tracks_[index]->write(ahead_.get());
    }
  }

  const RunOptions& options_;
  const MovieReader* reader_;
  std::optional<Demuxer> source_;
  Muxer muxer_;
  const AVCodec& codec_;
  AvCodec encoder_;
  AVStream* stream_ = nullptr;
  std::vector<std::unique_ptr<Track>> tracks_;  ///< For each of the source's streams, or null.
  AvPacket ahead_;                              ///< The source's next.
  AVRational time_base_{};                      ///< Of the frames' times.
  FrameFormat format_;
  AVPixelFormat handed_format_ = AV_PIX_FMT_NONE;
  FrameConverter converter_;
  std::int64_t frames_ = 0;
  std::int64_t last_time_ = INT64_MIN;
  std::map<std::int64_t, std::int64_t> durations_;  ///< Of the frames in the encoder, by their times.
};

}  // namespace

std::unique_ptr<FrameWriter> write_movie(OutputStream& output, const std::string& format,
                                         const FrameReader& source, const RunOptions& options,
                                         const Say& say) {
  return std::make_unique<MovieWriter>(output, format, source, options, say);
}

}  // namespace tessera::cli
