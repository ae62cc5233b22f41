// Frames of a movie, in any order.

#include "tools/pipeline/video/video_file.hpp"

#include "tests/viewer/desktop.hpp"

namespace tessera::testing {

TEST_CASE("a seek in a movie gives the frame that reading from the start gives") {
  const TemporaryFolder folder;
  constexpr int frames = 60;
  std::string video = "YUV4MPEG2 W32 H32 F25:1 Ip A1:1 C420jpeg\n";
  for (int frame = 0; frame < frames; ++frame) {
    std::string luma(1024, static_cast<char>(20 + 3 * frame));
    luma.replace(frame * 16, 16, 16, '\x10');
    video += "FRAME\n" + luma + std::string(512, '\x80');
  }
  write_text(folder / "in.y4m", video);
  // H.264 reorders frames, MPEG-4 has a key frame every 12, and a transport stream is read from its start.
  for (const auto& [name, codec] :
       {std::pair<std::string, std::string>{"a.mp4", "h264"}, {"b.mkv", "mpeg4"}, {"c.ts", "h264"}}) {
    INFO(name);
    run_shell(folder, "tessera run in.y4m --cache-dir cache --codec " + codec + " -o " + name);
    const Engine engine = shared_engine();
    std::vector<std::vector<float>> in_order;
    in_order.reserve(frames);
    pipeline::VideoFile straight(folder / name, {}, 1 << 20);
    REQUIRE(straight.count() == frames);
    for (int frame = 0; frame < frames; ++frame)
      in_order.push_back(straight.picture(engine, frame).read<float>());
    CHECK(in_order[30] != in_order[31]);

    pipeline::VideoFile jumping(folder / name, {}, 1 << 20);
    for (const int frame : {41, 41, 42, 13, 59, 0, 24, 23, 58}) {
      CAPTURE(frame);
      CHECK(jumping.picture(engine, frame).read<float>() == in_order[frame]);
    }
  }
}

}  // namespace tessera::testing
