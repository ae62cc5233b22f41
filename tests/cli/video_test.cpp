#include <tessera/unstable/files.hpp>

#include "tests/cli/shell.hpp"

namespace tessera::testing {
namespace {

struct Video : Shell {
  [[nodiscard]] Array bytes(const std::string& name) const {
    io::Bytes all = unstable::read_file(*this / name);
    return {{std::ssize(all)}, DType::UInt8, all};
  }
};

TEST_CASE_METHOD(Video, "raw frames keep their order through a pipe") {
  for (const auto& [format, channels] : {std::pair{"rgb24", 3}, {"rgba", 4}}) {
    unstable::write_file(*this / "in", noise({40, 17, 23, channels}).bytes);
    const std::string raw = std::string(" -f rawvideo -pix_fmt ") + format;
    ok("cat in | tessera run - --size 23x17 --op transpose=1,0,2 -o - --pixel-format " + std::string(format) +
       " | cat >got");
    // ffmpeg's transpose also takes these pixels as they are.
    ok("ffmpeg -s 23x17" + raw + " -i in -vf transpose=cclock_flip" + raw + " want; cmp got want");
  }
}

TEST_CASE_METHOD(Video, "frames larger than a pipe arrive whole, however the other ends take them") {
  unstable::write_file(*this / "in", noise({5, 601, 603, 4}).bytes);
  for (const std::string size : {"777", "3M"}) {
    ok("dd if=in bs=" + size +
       " | tessera run - --size 603x601 --pixel-format rgba -o - | dd of=got bs=" + size + "; cmp got in");
  }
}

TEST_CASE_METHOD(Video, "Y4M goes from ffmpeg to ffmpeg with its rate, aspect and range") {
  // Pale, so that subsampled chroma never leaves the RGB cube, which would clamp it.
  const std::string source =
      "ffmpeg -f lavfi -i testsrc=s=37x22:r=30000/1001 -frames 5 -vf "
      "lutrgb=r=val/4+96:g=val/4+96:b=val/4+96,setsar=4/3 -f yuv4mpegpipe ";
  for (const std::string format : {"yuv420p -color_range tv", "yuvj444p"}) {
    INFO(format);
    ok(source + "-pix_fmt " + format +
       " - | tee in.y4m | tessera run - --op flip=0 -o - | tee out.y4m | ffmpeg -i - -f rawvideo got\n"
       "ffmpeg -i in.y4m -vf vflip -f rawvideo want");
    CHECK(ok("head -1 out.y4m").out == ok("head -1 in.y4m").out);
    CHECK(difference(bytes("got"), bytes("want")) == 0);
  }
  ok("tessera run in.y4m --op tile=2,1,1 -o tall.y4m");
  CHECK(text("tall.y4m").starts_with("YUV4MPEG2 W37 H44 F30000:1001 Ip A4:3 C444"));
}

TEST_CASE_METHOD(Video, "colour follows --matrix and the range") {
  unstable::write_file(*this / "rgb", noise({2, 8, 8, 3}).bytes);
  for (const auto& [matrix, range] : {std::pair<std::string, std::string>{"bt601", "pc"}, {"bt709", "tv"}}) {
    ok("ffmpeg -f rawvideo -s 8x8 -pix_fmt rgb24 -i rgb -vf scale=out_color_matrix=" + matrix +
       ":out_range=" + range + " -pix_fmt yuv444p in.y4m; tessera run in.y4m --matrix " + matrix +
       " -o out.rgb");
    // Rounding Y, U and V to bytes moves blue by up to 1.7.
    CHECK(difference(bytes("out.rgb"), bytes("rgb")) <= 2);
  }
}

TEST_CASE_METHOD(Video, "video that grows to HD changes its matrix, and so keeps its colours") {
  ok("ffmpeg -f lavfi -i color=0x20c020:s=8x8 -frames 1 -pix_fmt yuv444p small.y4m; cp small.y4m "
     "renamed.bin\n"
     "tessera run renamed.bin --op tile=80,1,1 -o tall.y4m\n"
     "tessera run <(cat small.y4m) --op tile=80,1,1 --matrix bt601,bt709 -o told.y4m; cmp tall.y4m told.y4m\n"
     "ffmpeg -i tall.y4m -vf scale=in_color_matrix=bt709,format=rgb24,crop=1:1 -f rawvideo pixel");
  CHECK(difference(bytes("pixel"), Array::of<std::uint8_t>({3}, std::vector<std::uint8_t>{32, 192, 32})) <=
        2);
  fails("tessera run small.y4m --format y4m -o out.png", 2, {"does not go with"});
}

TEST_CASE_METHOD(Video, "a bad stream is named, and leaves no file") {
  ok("ffmpeg -f lavfi -i testsrc=s=16x16 -frames 3 -pix_fmt yuv420p good.y4m -frames 1 -pix_fmt yuv422p10 "
     "-strict -1 deep.y4m");
  fails("tessera run deep.y4m -o out.y4m", 1, {"422p10", "yuv420p"});
  fails("head -c -1 good.y4m | tessera run - -o out.y4m", 1, {"frame 2 is truncated"});
  fails("echo YUV4MPEG2 W99999 H99999 | tessera run - -o out.y4m", 1, {"99999x99999", "limit"});
  fails("echo YUV4MPEG2 W16 | tessera run - -o out.y4m", 1, {"height"});
  fails("tessera run - -o out.y4m", 1, {"stdin is empty"});
  fails("head -c 1000 /dev/zero | tessera run - --size 16x16 -o - >part", 1, {"frame 1", "--size"});
  fails("tessera run good.y4m -o out.mp4", 2, {"y4m"});
  fails("tessera run good.y4m -o out.y4m --depth 16", 2, {"--depth", "not for video"});
  fails("tessera run good.y4m -o good.y4m", 2, {"overwritten"});
  fails("tessera run /dev/zero --size 16x16 -o - | head -c 1", 1, {"Broken pipe"});
  CHECK(text("part").size() == 16 * 16 * 3);
  CHECK(files(".") == "deep.y4m good.y4m part");
}

TEST_CASE_METHOD(Video, "Ctrl-C ends a run that waits for its input") {
  fails(
      "set -m; mkfifo pipe; exec 3<>pipe; head -c 768 /dev/zero >&3; tessera run - --size 16x16 -o - <pipe "
      ">out &\n"
      "while kill -0 $! && [[ ! -s out ]]; do sleep 0.02; done; kill -INT $!; wait $!",
      130, {"interrupted"});
  CHECK(text("out").size() == 768);
}

}  // namespace
}  // namespace tessera::testing
