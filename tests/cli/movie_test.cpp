// Video files. ffmpeg and ffprobe make the inputs and read the results.

#include <algorithm>

#include "tests/cli/shell.hpp"

namespace tessera::testing {
namespace {

struct Movies : Shell {
  /// A second of colour with sound.
  void make(const std::string& arguments) const {
    ok("ffmpeg -f lavfi -i testsrc2=s=64x48:r=10:d=1 -f lavfi -i sine=d=1 " + arguments);
  }

  [[nodiscard]] std::string probe(const std::string& name, const std::string& entries,
                                  const std::string& streams = "v") const {
    const std::string text = ok("ffprobe -v error -select_streams " + streams + " -show_entries " + entries +
                                " -of csv=p=0 " + name)
                                 .out;
    REQUIRE_FALSE(text.empty());
    return text;
  }

  /// As a player shows them.
  [[nodiscard]] Array frames(const std::string& name, const std::string& options) const {
    return bytes_of("ffmpeg -i " + name + " -vsync passthrough " + options + " -f rawvideo -");
  }

  [[nodiscard]] Array bytes_of(const std::string& command) const {
    const std::string bytes = ok(command).out;
    REQUIRE_FALSE(bytes.empty());
    const auto data = std::as_bytes(std::span(bytes));
    return {{std::ssize(bytes)}, DType::UInt8, {data.begin(), data.end()}};
  }

  void check_same(const std::string& entries, const std::string& streams = "v",
                  const std::string& in = "in.mp4", const std::string& out = "out.mp4") const {
    CHECK(probe(out, entries, streams) == probe(in, entries, streams));
  }

  void refuses(const std::string& input, const std::string& words) const {
    const std::string message =
        fails("mkdir -p none; tessera run " + input + " -o none/out.mp4", 1, {input, words});
    CHECK(std::ranges::count(message.substr(message.find("tessera: ")), '\n') == 1);
    CHECK(files("none").empty());
  }
};

TEST_CASE_METHOD(Movies, "a movie keeps its times, sound, subtitles and tags") {
  write("text.srt", "1\n00:00:00,200 --> 00:00:00,700\nHello\n");
  write("tags",
        ";FFMETADATA1\ntitle=Talk\nlocation=+48.8577+002.2950/\n[CHAPTER]\nTIMEBASE=1/"
        "10\nSTART=0\nEND=5\ntitle=One\n");
  make(
      "-i text.srt -i tags -map_metadata 3 -vf 'select=not(eq(n\\,3)+eq(n\\,4)+eq(n\\,7)),setsar=4/3' -vsync "
      "vfr -c:s mov_text "
      "-metadata:s:a language=deu -color_primaries bt2020 -color_trc smpte2084 -colorspace bt2020nc in.mp4");
  ok("tessera run in.mp4 --op neg --op add=1 -o out.mp4");
  check_same(
      "frame=pts_time:stream=nb_frames,sample_aspect_ratio,color_space,color_transfer,color_primaries,pix_"
      "fmt");
  check_same("format=duration:format_tags=title:chapter=start_time:chapter_tags=title");
  for (const char* streams : {"a", "s"})
    check_same("packet=pts_time,duration_time,data_hash:stream_tags=language -show_data_hash md5", streams);
  CHECK(probe("out.mp4", "format_tags").find("48.85") == std::string::npos);
  ok("tessera run in.mp4 --metadata all -o out.mp4");
  CHECK(probe("out.mp4", "format_tags").find("48.85") != std::string::npos);

  // What a container cannot hold is converted.
  for (const auto& [name, codecs] :
       {std::pair<std::string, std::string>{"out.mkv", "aac\n"}, {"out.webm", "opus\n"}}) {
    ok("tessera run in.mp4 -o " + name);
    CHECK(probe(name, "stream=codec_name", "a") == codecs);
    CHECK(ok("ffmpeg -i " + name + " -f srt -").out.find("Hello") != std::string::npos);
    CHECK(std::abs(bytes_of("ffmpeg -i " + name + " -ar 8000 -f u8 -").shape[0] - 8000) < 400);
  }
}

TEST_CASE_METHOD(Movies, "with no steps, every pixel format comes back as it was") {
  for (const std::string format : {"yuv420p", "yuv420p10le", "yuv422p", "yuv422p10le", "yuv444p12le", "gray",
                                   "yuva420p", "yuva444p10le", "bgra"}) {
    INFO(format);
    make("-vf scale=37:22 -frames 2 -c:v ffv1 -pix_fmt " + format + " in.mkv");
    ok("tessera run in.mkv --codec ffv1 -o out.mkv");
    check_same("stream=pix_fmt,width,height", "v", "in.mkv", "out.mkv");
    const std::string planes = format == "gray" || format == "bgra" ? "" : "-vf extractplanes=y";
    CHECK(difference(frames("out.mkv", planes), frames("in.mkv", planes)) == 0);
  }
  make("-pix_fmt yuv422p10le in.mp4");
  ok("tessera run in.mp4 -o out.mp4; tessera run in.mp4 --depth 8 --codec hevc -o eight.mp4");
  check_same("stream=pix_fmt");
  CHECK(probe("eight.mp4", "stream=codec_name,pix_fmt") == "hevc,yuv422p\n");
}

TEST_CASE_METHOD(Movies, "colours come back within two levels, also from SD to HD") {
  // The middles of four flat bars, by the file's tags. Without them, ffmpeg takes BT.601.
  const auto bars = [&](const std::string& name) {
    return frames(name, "-vf scale=flags=accurate_rnd+full_chroma_int,format=rgb24,scale=4:1:flags=neighbor");
  };
  const Array colours = Array::of<std::uint8_t>(
      {1, 4, 3}, std::vector<std::uint8_t>{200, 40, 40, 40, 200, 40, 40, 40, 200, 250, 250, 5});
  write("bars.png", colours);
  for (const std::string size : {"720:576", "1280:720"}) {
    for (const auto& [matrix, tags] : {std::pair<std::string, std::string>{"bt601", "-colorspace smpte170m"},
                                       {"bt709", "-colorspace bt709"},
                                       {"bt709:out_range=pc", "-colorspace bt709 -color_range pc"},
                                       {"bt601", ""}}) {
      if (tags.empty() && size != "720:576") continue;
      INFO(size << ' ' << tags);
      ok("ffmpeg -i bars.png -vf scale=" + size +
         ":flags=neighbor,scale=flags=accurate_rnd:out_color_matrix=" + matrix + " -pix_fmt yuv420p -crf 5 " +
         tags +
         " in.mp4\n"
         "tessera run in.mp4 -o out.mp4; tessera run in.mp4 --op resize=720,1280 -o hd.mp4\n"
         "tessera run in.mp4 --op slice=100:101,80::" +
         (size == "720:576" ? "180" : "320") + " -o seen.rgb");
      CHECK(difference(bars("out.mp4"), bars("in.mp4")) <= 2);
      CHECK(difference(bars("hd.mp4"), bars("in.mp4")) <= 2);
      CHECK(difference(bytes_of("cat seen.rgb"), {{12}, DType::UInt8, colours.bytes}) <= 2);
      check_same("stream=color_space,color_range");
      CHECK(probe("hd.mp4", "stream=color_space") == (matrix == "bt601" ? "smpte170m\n" : "bt709\n"));
    }
  }
}

TEST_CASE_METHOD(Movies, "colours that a codec cannot tag become those that players assume") {
  ok("ffmpeg -f lavfi -i color=0xd03060:s=64x48:d=0.5,format=rgb24 -pix_fmt yuv420p -qp 0 -color_range pc "
     "-vf scale=out_color_matrix=bt709:out_range=pc -colorspace bt709 in.mp4");
  for (const std::string codec : {"ffv1 avi", "huffyuv mkv", "mpeg4 avi", "mpeg4 mp4", "mpeg2video ts",
                                  "mjpeg mov", "vp8 webm", "prores mov"}) {
    INFO(codec);
    const std::string out = "out." + codec.substr(codec.find(' ') + 1);
    ok("tessera run in.mp4 --codec " + codec.substr(0, codec.find(' ')) + " -o " + out);
    const std::string corner = "-vf scale=flags=accurate_rnd+full_chroma_int,format=rgb24,crop=1:1 -frames 1";
    CHECK(difference(frames(out, corner), frames("in.mp4", corner)) <= 2);
  }
}

TEST_CASE_METHOD(Movies, "joined, trimmed and pausing movies keep their length") {
  const auto seconds = [&](const std::string& run, const std::string& out) {
    ok("tessera run " + run + " -o " + out);
    return std::stod(probe(out, "format=duration"));
  };
  make("-r 25 one.mpg -r 25 -output_ts_offset 3600 late.mpg -g 100 one.mp4");
  ok("cat one.mpg one.mpg >back.mpg; cat one.mpg late.mpg >forth.mpg; ffmpeg -ss 0.6 -i one.mp4 -c copy "
     "trimmed.mp4\n"
     "ffmpeg -i one.mp4 -an -vf 'select=not(between(n\\,3\\,6))' -vsync vfr pause.mp4");
  for (const char* joined : {"back.mpg", "forth.mpg"}) CHECK(std::abs(seconds(joined, "out.mp4") - 2) < 0.15);
  CHECK(std::abs(seconds("trimmed.mp4", "out.mkv") - 0.4) < 0.1);
  CHECK(seconds("pause.mp4", "out.y4m") == 1);
}

TEST_CASE_METHOD(Movies, "converted sound keeps its channels, or is refused") {
  ok("ffmpeg -f lavfi -i color=s=16x16:d=0.2 -f lavfi -i anullsrc=d=0.2:cl=quad -c:a pcm_s16le quad.mov -ac "
     "16 -c:a pcm_s16le many.mov\n"
     "tessera run quad.mov -o out.webm");
  CHECK(probe("out.webm", "stream=channel_layout", "a") == "quad\n");
  fails("tessera run many.mov -o many.webm", 1, {"write .mkv"});
}

TEST_CASE_METHOD(Movies, "steps see a turned movie upright, and its rotation is kept") {
  make("-frames 1 -pix_fmt yuv444p -crf 0 plain.mp4");
  for (const std::string degrees : {"90", "180", "270"}) {
    INFO(degrees);
    ok("ffmpeg -i plain.mp4 -c copy -metadata:s:v rotate=" + degrees +
       " in.mp4\n"
       "for out in 'out.mp4 --quality 100' out.y4m; do tessera run in.mp4 --op slice=:20,:10 -o $out; done");
    check_same("stream_side_data=rotation");
    const Array want = frames("in.mp4", "-vf crop=10:20:0:0");
    CHECK(difference(frames("out.y4m", ""), want) == 0);
    CHECK(difference(frames("out.mp4", ""), want) <= 3);
    ok("tessera run in.mp4 --op slice=:20,:10 --codec ffv1 -o out.mkv");
    CHECK(difference(frames("out.mkv", ""), want) == 0);
  }
}

TEST_CASE_METHOD(Movies, "alpha is kept where the codec has it, and is otherwise laid over black") {
  write("in.rgba", std::string(16 * 16 * 4, '\x80'));
  const std::string run = "tessera run in.rgba --size 16x16 --pixel-format rgba ";
  ok(run + "--codec png -o out.mov\n" + run + "-o out.mp4\n" + run +
     "-o out.webm; tessera run out.webm -o back.rgba");
  CHECK(frames("out.mov", "-pix_fmt rgba").values<int>() == std::vector(1024, 128));
  CHECK(std::abs(frames("out.mp4", "-pix_fmt rgb24").values<int>()[0] - 64) <= 2);
  CHECK(std::abs(static_cast<unsigned char>(text("back.rgba")[3]) - 128) <= 2);
}

TEST_CASE_METHOD(Movies, "--codec and --quality reach the encoder, and a movie can go down a pipe") {
  make("in.mp4");
  for (const std::string codec : {"h264", "mpeg4", "vp9"}) {
    ok("for q in 20 95; do tessera run in.mp4 --codec " + codec + " --quality $q -o $q.mp4; done");
    CHECK(probe("20.mp4", "stream=codec_name") == codec + "\n");
    CHECK(std::stoi(probe("95.mp4", "stream=bit_rate")) > 2 * std::stoi(probe("20.mp4", "stream=bit_rate")));
  }
  for (const std::string format : {"mp4", "mkv", "ts", "y4m"}) {
    ok("tessera run in.mp4 --format " + format + " -o - | cat >piped");
    CHECK(frames("piped", "").shape == frames("in.mp4", "").shape);
  }
  for (const int count : {1, 2, 3}) {
    make("-frames:v " + std::to_string(count) + " short.mp4");
    ok("MALLOC_PERTURB_=165 tessera run short.mp4 --codec hevc -o hevc.mp4");
    check_same("frame=pts_time:stream=duration", "v", "short.mp4", "hevc.mp4");
  }
  fails("tessera run in.mp4 --codec h263x -o out.mp4", 2, {"no video encoder 'h263x'"});
  fails("tessera run in.mp4 --codec h264 -o out.webm", 2, {"webm cannot hold h264"});
  fails("tessera run in.mp4 --codec ffv1 --quality 5 -o out.mkv", 2, {"lossless"});
  fails("tessera run in.mp4 --op slice=1: -o out.mp4", 1, {"even sides"});
  fails("tessera run in.mp4 -o in.mp4", 2, {"would be overwritten"});
  fails("ulimit -f 4; tessera run in.mp4 --cache-dir '' -o out.mp4", 1, {"cannot write"});
  ok("test ! -e out.mp4");
}

TEST_CASE_METHOD(Movies, "a truncated movie, or one with no video, gives one line and no output") {
  for (const std::string name :
       {"in.mp4", "-movflags faststart first.mp4", "in.mkv", "in.webm", "in.avi", "in.ts", "in.ogv"}) {
    make(name);
    const std::string file = name.substr(name.rfind(' ') + 1);
    for (const char* share : {"60", "90"}) {
      ok("head -c $(($(stat -c %s " + file + ") * " + share + " / 100)) " + file + " >cut-" + file);
      refuses("cut-" + file, "truncated");
    }
  }
  ok("ffmpeg -i in.mp4 -vn sound.m4a -vn sound.wav -vn sound.mp4");
  for (const char* name : {"sound.m4a", "sound.wav", "sound.mp4"}) refuses(name, "has no video stream");
  refuses("missing.mp4", "No such file");
  write("list.mp4", "ffconcat version 1.0\nfile in.mp4\n");
  refuses("list.mp4", "not a video");
}

TEST_CASE_METHOD(Movies, "videos that are named or listed join a batch, and those in a folder do not") {
  write("in/a.png", noise({4, 4, 3}));
  make("in/a.mp4 -t 0.3 'file:in/b: c.MOV' -an in/d.y4m");
  ok("head -c 3000 in/a.mp4 >in/cut.mp4; ls -d in/* >list");
  CHECK(ok("tessera run in -o folder").err.find("named or listed") != std::string::npos);
  CHECK(files("folder") == "a.png");
  const std::string run = "tessera run --list list --op flip=1 --resume --report report -o out";
  fails(run, 1, {"in/cut.mp4 is truncated", "4 done, 0 skipped, 1 failed"});
  CHECK(files("out") == "a.mp4 a.png b: c.MOV d.y4m");
  CHECK(json_members(ok("grep a.mp4 report").out, "/frames") == std::vector<std::string>{"10"});
  ok("cp in/a.mp4 in/cut.mp4; echo >>out/d.y4m");
  CHECK(ok(run).err.find("2 done, 3 skipped") != std::string::npos);
  // A video whose steps fail does not stop the next.
  make("-s 32x24 small.mp4");
  fails("tessera run small.mp4 in/a.mp4 --op reshape=48,64,3 --format mkv -o some", 1,
        {"1 done, 0 skipped, 1 failed"});
  CHECK(files("some") == "a.mkv");
}

}  // namespace
}  // namespace tessera::testing
