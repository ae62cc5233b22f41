#include "tools/cli/movie/tracks.hpp"

#include <algorithm>
#include <array>
#include <optional>
#include <utility>

extern "C" {
#include <libswresample/swresample.h>
}

namespace tessera::cli {
namespace {

class CopiedTrack : public Track {
 public:
  CopiedTrack(const AVStream& source, Muxer& muxer)
      : time_base_(source.time_base), muxer_(muxer), stream_(muxer.add_stream(&source, time_base_)) {
    check_av(avcodec_parameters_copy(stream_.codecpar, source.codecpar), "cannot copy a stream");
    // Each container has its own.
    stream_.codecpar->codec_tag = 0;
  }

  void write(AVPacket* packet) override {
    if (packet == nullptr) return;
    // What an edit list has cut off would be heard. The last of it primes the decoder.
    const bool is_cut =
        (packet->flags & AV_PKT_FLAG_DISCARD) != 0 && av_rescale_q(packet->pts, time_base_, {1, 1000}) < -50;
    if (!is_cut || is_one_of(muxer_.format(), quicktime_formats)) muxer_.write(*packet, stream_, time_base_);
  }

 private:
  AVRational time_base_;
  Muxer& muxer_;
  AVStream& stream_;
};

class ConvertedTrack : public Track {
 protected:
  ConvertedTrack(const Demuxer& file, const AVStream& source, Muxer& muxer, const AVCodec& codec)
      : file_(file), source_(source), muxer_(muxer), codec_(codec), encoder_(muxer.make_encoder(codec)) {
    const AVCodec* decoder = avcodec_find_decoder(source.codecpar->codec_id);
    decoder_.reset(allocated(avcodec_alloc_context3(decoder)));
    file.check(avcodec_parameters_to_context(decoder_.get(), source.codecpar));
    decoder_->pkt_timebase = source.time_base;
    file.check(avcodec_open2(decoder_.get(), decoder, nullptr));
  }

  void open_encoder() {
    check(avcodec_open2(encoder_.get(), nullptr, nullptr));
    stream_ = &muxer_.add_stream(&source_, encoder_->time_base);
    check(avcodec_parameters_from_context(stream_->codecpar, encoder_.get()));
  }

  void check(int status) const {
    check_av(status, fmt::format("cannot convert stream {} to {}; write .mkv", source_.index, codec_.name));
  }

  const Demuxer& file_;
  const AVStream& source_;
  Muxer& muxer_;
  const AVCodec& codec_;
  AvCodec decoder_;
  AvCodec encoder_;
  AVStream* stream_ = nullptr;
};

class ConvertedSound : public ConvertedTrack {
 public:
  ConvertedSound(const Demuxer& file, const AVStream& source, Muxer& muxer, const AVCodec& codec)
      : ConvertedTrack(file, source, muxer, codec) {
    const int channels = decoder_->ch_layout.nb_channels;
    if (decoder_->ch_layout.order == AV_CHANNEL_ORDER_UNSPEC)
      av_channel_layout_default(&decoder_->ch_layout, channels);
    // Opus has one layout for each number of channels.
    constexpr std::array opus_layouts{"mono", "stereo", "3.0", "quad", "5.0", "5.1", "6.1", "7.1"};
    check(codec.id == AV_CODEC_ID_OPUS && channels >= 1 && channels <= 8
              ? av_channel_layout_from_string(&encoder_->ch_layout, opus_layouts.at(channels - 1))
              : av_channel_layout_copy(&encoder_->ch_layout, &decoder_->ch_layout));
    // Opus has only this rate, and every encoder has it.
    encoder_->sample_rate = 48000;
    encoder_->sample_fmt = codec.sample_fmts[0];
    encoder_->time_base = {1, encoder_->sample_rate};
    encoder_->bit_rate = 96000 * channels;
    open_encoder();
    SwrContext* resampler = nullptr;
    check(swr_alloc_set_opts2(&resampler, &encoder_->ch_layout, encoder_->sample_fmt, encoder_->sample_rate,
                              &decoder_->ch_layout, decoder_->sample_fmt, decoder_->sample_rate, 0, nullptr));
    resampler_.reset(resampler);
    check(swr_init(resampler));
    rate_ = decoder_->sample_rate;
    layout_ = {decoder_->sample_fmt, channels};
  }

  void write(AVPacket* packet) override {
    file_.check(avcodec_send_packet(decoder_.get(), packet));
    const AvFrame frame(allocated(av_frame_alloc()));
    while (avcodec_receive_frame(decoder_.get(), frame.get()) >= 0) {
      if (frame->sample_rate != rate_ || std::pair(frame->format, frame->ch_layout.nb_channels) != layout_)
        throw Error(ErrorCode::Unsupported,
                    file_.path() + " changes its kind of sound on the way; write .mkv");
      // Each piece keeps its own time, so that a gap does not shift what follows.
      const std::int64_t start =
          av_rescale_q(frame->best_effort_timestamp, source_.time_base, encoder_->time_base) -
          swr_get_delay(resampler_.get(), encoder_->sample_rate);
      if (frame->best_effort_timestamp != AV_NOPTS_VALUE &&
          (!time_ || start > *time_ + encoder_->sample_rate / 10))
        time_ = start;
      const auto** samples = const_cast<const std::uint8_t**>(frame->extended_data);
      check(swr_convert(resampler_.get(), nullptr, 0, samples, frame->nb_samples));
      // The resampler holds back its filter's length.
      while (swr_get_delay(resampler_.get(), encoder_->sample_rate) > 2 * encoder_->frame_size)
        encode_piece(samples);
    }
    if (packet != nullptr) return;
    while (encode_piece(nullptr)) {
    }
    encode(nullptr);
  }

 private:
  /// Takes no samples from `more`, whose absence flushes the resampler.
  bool encode_piece(const std::uint8_t** more) {
    const AvFrame piece(allocated(av_frame_alloc()));
    piece->format = encoder_->sample_fmt;
    piece->nb_samples = encoder_->frame_size;
    check(av_channel_layout_copy(&piece->ch_layout, &encoder_->ch_layout));
    check(av_frame_get_buffer(piece.get(), 0));
    piece->nb_samples = swr_convert(resampler_.get(), piece->extended_data, piece->nb_samples, more, 0);
    check(piece->nb_samples);
    if (piece->nb_samples == 0) return false;
    piece->pts = time_.value_or(0);
    time_ = piece->pts + piece->nb_samples;
    encode(piece.get());
    return piece->nb_samples == encoder_->frame_size;
  }

  void encode(const AVFrame* piece) {
    check(avcodec_send_frame(encoder_.get(), piece));
    const AvPacket packet(allocated(av_packet_alloc()));
    while (avcodec_receive_packet(encoder_.get(), packet.get()) >= 0)
      muxer_.write(*packet, *stream_, encoder_->time_base);
  }

  AvOwned<SwrContext, swr_free> resampler_;
  int rate_ = 0;
  std::pair<int, int> layout_;        ///< The decoded samples' format, and their channels.
  std::optional<std::int64_t> time_;  ///< Of the next piece.
};

class ConvertedText : public ConvertedTrack {
 public:
  ConvertedText(const Demuxer& file, const AVStream& source, Muxer& muxer, const AVCodec& codec)
      : ConvertedTrack(file, source, muxer, codec) {
    encoder_->time_base = source.time_base;
    // The styles.
    const int size = encoder_->subtitle_header_size = decoder_->subtitle_header_size;
    encoder_->subtitle_header = static_cast<std::uint8_t*>(allocated(av_mallocz(size + 1)));
    std::copy_n(decoder_->subtitle_header, size, encoder_->subtitle_header);
    open_encoder();
  }

  void write(AVPacket* packet) override {
    if (packet == nullptr) return;
    AVSubtitle text{};
    int has_text = 0;
    file_.check(avcodec_decode_subtitle2(decoder_.get(), &text, &has_text, packet));
    const std::unique_ptr<AVSubtitle, decltype(&avsubtitle_free)> owner(&text, avsubtitle_free);
    if (has_text == 0 || text.num_rects == 0) return;
    const AvPacket converted(allocated(av_packet_alloc()));
    check(av_new_packet(converted.get(), 1 << 16));
    const int size = avcodec_encode_subtitle(encoder_.get(), converted->data, converted->size, &text);
    check(size);
    av_shrink_packet(converted.get(), size);
    converted->pts = converted->dts = packet->pts;
    converted->duration = packet->duration;
    muxer_.write(*converted, *stream_, source_.time_base);
  }
};

}  // namespace

std::unique_ptr<Track> make_track(const Demuxer& file, const AVStream& source, Muxer& muxer, const Say& say) {
  const AVCodecID id = source.codecpar->codec_id;
  const AVMediaType type = source.codecpar->codec_type;
  const std::string what = fmt::format("stream {} ({})", source.index, avcodec_get_name(id));
  const bool is_needed = type == AVMEDIA_TYPE_AUDIO || type == AVMEDIA_TYPE_SUBTITLE;
  if (is_needed ? muxer.holds(id) : type == AVMEDIA_TYPE_ATTACHMENT && muxer.format() == "mkv")
    return std::make_unique<CopiedTrack>(source, muxer);
  if (!is_needed) {
    // A timecode and chapters come from the tags.
    const bool is_remade =
        type == AVMEDIA_TYPE_DATA && (source.codecpar->codec_tag == MKTAG('t', 'm', 'c', 'd') ||
                                      source.codecpar->codec_tag == MKTAG('t', 'e', 'x', 't'));
    if (!is_remade) say("leaving out " + what);
    return nullptr;
  }
  const AVCodecDescriptor* kind = avcodec_descriptor_get(id);
  const bool is_text = kind != nullptr && (kind->props & AV_CODEC_PROP_TEXT_SUB) != 0;
  for (const char* name : {"aac", "libopus", "subrip", "mov_text", "webvtt"}) {
    const AVCodec* codec = avcodec_find_encoder_by_name(name);
    if (codec == nullptr || codec->type != type || !muxer.holds(codec->id) ||
        avcodec_find_decoder(id) == nullptr || (type == AVMEDIA_TYPE_SUBTITLE && !is_text))
      continue;
    say(fmt::format("converting {} to {}, for {}", what, avcodec_get_name(codec->id), muxer.format()));
    if (is_text) return std::make_unique<ConvertedText>(file, source, muxer, *codec);
    return std::make_unique<ConvertedSound>(file, source, muxer, *codec);
  }
  throw Error(ErrorCode::Unsupported,
              fmt::format("{}: {} cannot hold its {}; write .mkv", file.path(), muxer.format(), what));
}

}  // namespace tessera::cli
