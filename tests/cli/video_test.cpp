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

TEST_CASE_METHOD(Video, "video that grows to HD keeps its matrix, unless it is given another") {
  ok("ffmpeg -f lavfi -i color=0x20c020:s=8x8 -frames 1 -pix_fmt yuv444p small.y4m; cp small.y4m "
     "renamed.bin");
  const std::string said = ok("tessera run renamed.bin --op tile=80,1,1 -o tall.y4m").err;
  CHECK(said.find("assuming the matrix bt601") != std::string::npos);
  CHECK(ok("tessera run <(cat small.y4m) --op tile=80,1,1 --matrix bt601,bt709 -o told.y4m")
            .err.find("assuming") == std::string::npos);
  ok("ffmpeg -i small.y4m -f rawvideo want; ffmpeg -i tall.y4m -vf crop=8:8 -f rawvideo got; cmp got want\n"
     "ffmpeg -i told.y4m -vf scale=in_color_matrix=bt709,format=rgb24,crop=1:1 -f rawvideo pixel");
  CHECK(difference(bytes("pixel"), Array::of<std::uint8_t>({3}, std::vector<std::uint8_t>{32, 192, 32})) <=
        2);
  fails("tessera run small.y4m --format y4m -o out.png", 2, {"does not go with"});
}

TEST_CASE_METHOD(Video, "the pixel aspect and the field order follow the steps") {
  write("in.y4m", "YUV4MPEG2 W12 H8 It A32:27 C444\nFRAME\n" + std::string(12 * 8 * 3, 'x'));
  const std::string batch = "unsqueeze=0 --op average_pool=";
  for (const auto& [steps, want] : std::vector<std::pair<std::string, std::string>>{
           {"flip=1 --op mul=0.5 --op tile=1,2,1", "W24 H8 It A32:27"},
           {"transpose=1,0,2", "W8 H12 Ip A27:32"},
           {"transpose=2,1,0 --op mean=0", "W8 H12 Ip A27:32"},
           {"transpose=2,0,1", "W12 H8 It A32:27"},
           {"flip=0", "W12 H8 Ib A32:27"},
           {"flip=0 --repeat 2", "W12 H8 It A32:27"},
           {"slice=:7 --op flip=0", "W12 H7 It A32:27"},
           {"slice=1:", "W12 H7 Ib A32:27"},
           {"slice=2:,1:", "W11 H6 It A32:27"},
           {"slice=::2", "W12 H4 Ip A16:27"},
           {"pad=3,0,0,0,0,0", "W12 H11 Ib A32:27"},
           {"resize=8,6", "W6 H8 It A64:27"},
           {"resize=9,16", "W16 H9 Ip A1:1"},
           {"resize=scale=0.7", "W8 H5 Ip A32:27"},
           {"resize=7,7,aspect=not_larger", "W7 H5 Ip A32:27"},
           {"letterbox=7,7", "W7 H7 Ip A32:27"},
           {"letterbox=10,12", "W12 H10 Ib A32:27"},
           {batch + "1,2,channels_last", "W6 H8 It A64:27"},
           {batch + "3,3,stride=1,channels_last", "W10 H6 Ib A32:27"},
           {"rotate=0,8,8", "W8 H8 Ip A32:27"},
           {"reshape=6,16,3", "W16 H6 Ip A0:0"}}) {
    INFO(steps);
    CHECK(ok("tessera run in.y4m -o out.y4m --op " + steps + "; head -1 out.y4m").out ==
          "YUV4MPEG2 " + want + " C444\n");
  }
}

TEST_CASE_METHOD(Video, "every Y4M format is read as ffmpeg reads it") {
  for (const std::string format :
       {"yuv422p", "yuv420p10", "yuv422p10", "yuv444p12", "yuv444p16", "gray", "gray10"}) {
    INFO(format);
    // Chroma changes so slowly that its filter plays no part.
    ok("ffmpeg -f lavfi -i 'color=s=18x7,format=gbrp,geq=r=40+20*Y+X/2:g=90+20*Y:b=20+20*Y' -frames 1 "
       "-strict -1 -pix_fmt " +
       format +
       " in.y4m; tessera run in.y4m -o got.rgb\n"
       "ffmpeg -i in.y4m -sws_flags accurate_rnd+full_chroma_int -pix_fmt rgb24 -f rawvideo want");
    CHECK(difference(bytes("got.rgb"), bytes("want")) <= 2);
  }
}

TEST_CASE_METHOD(Video, "with no steps, every value of every Y4M format survives") {
  struct Row {
    std::string header;
    int samples;
    int bits = 8;
  };
  for (const Row& row : std::vector<Row>{{"W7 H5 C420jpeg", 35 + 24},
                                         {"W8 H6 It C420mpeg2", 48 + 24},
                                         {"W7 H6 C420paldv", 42 + 24},
                                         {"W2 H1 C420paldv", 2 + 2},
                                         {"W7 H5 C422", 35 + 40},
                                         {"W8 H5 C422p10 XCOLORRANGE=FULL", 40 + 40, 10},
                                         {"W8 H4 C420p16", 32 + 16, 16},
                                         {"W7 H5 C444alpha", 35 * 4},
                                         {"W7 H5 Cmono XCOLORRANGE=LIMITED", 35},
                                         {"W7 H5 Cmono10", 35, 10}}) {
    INFO(row.header);
    std::string frame;
    for (const int byte : noise({row.samples, row.bits == 8 ? 1 : 2}).values<int>())
      frame += static_cast<char>(row.bits == 10 && frame.size() % 2 == 1 ? byte % 4 : byte);
    write("in.y4m", "YUV4MPEG2 " + row.header + "\nFRAME\n" + frame);
    ok("tessera run in.y4m -o out.y4m; cmp in.y4m out.y4m");
  }
}

TEST_CASE_METHOD(Video, "chroma lies where the header says") {
  // Cb rises by 8 from sample to sample. The flip takes a sample on the left to the right of its pixels.
  const auto flipped = [&](const std::string& format) {
    write("in.y4m", "YUV4MPEG2 W10 H2 " + format + "\nFRAME\n" + std::string(20, 'x') + "PX`hp" + "xxxxx");
    ok("tessera run in.y4m --op flip=1 -o out.y4m");
    return static_cast<int>(text("out.y4m").rbegin()[7]);
  };
  CHECK(flipped("C420jpeg") == 96);
  CHECK(flipped("C420mpeg2") == 100);
  CHECK(flipped("XYSCSS=420MPEG2") == 100);
  CHECK(flipped("C420jpeg XYSCSS=444") == 96);
  write("old.y4m", "YUV4MPEG2 W1 H2 XYSCSS=444\nFRAME\n\xeb\x10\x80\x80\x80\x80");
  ok("tessera run old.y4m -o out.rgb");
  CHECK(bytes("out.rgb").values<int>() == std::vector{255, 255, 255, 0, 0, 0});
}

TEST_CASE_METHOD(Video, "mono that gains colour is written with it") {
  write("in.y4m", "YUV4MPEG2 W1 H1 Cmono\nFRAME\n\xff");
  write("red.npy", Array::of<float>({3}, std::vector<float>{1, 0, 0}));
  ok("tessera run in.y4m --op mul=red.npy -o out.y4m");
  CHECK(text("out.y4m") == "YUV4MPEG2 W1 H1 C444 XCOLORRANGE=FULL\nFRAME\n\x4c\x55\xff");
}

TEST_CASE_METHOD(Video, "a bad stream is named, and leaves no file") {
  ok("ffmpeg -f lavfi -i testsrc=s=16x16 -frames 3 -pix_fmt yuv420p good.y4m -frames 1 -pix_fmt yuv411p "
     "dv.y4m");
  fails("tessera run dv.y4m -o out.y4m", 1, {"411", "yuv420p"});
  fails("head -c -1 good.y4m | tessera run - -o out.y4m", 1, {"frame 2 is truncated"});
  fails("echo YUV4MPEG2 W99999 H99999 | tessera run - -o out.y4m", 1, {"99999x99999", "limit"});
  fails("echo YUV4MPEG2 W16 | tessera run - -o out.y4m", 1, {"height"});
  fails("tessera run - -o out.y4m", 1, {"stdin is empty"});
  fails("head -c 1000 /dev/zero | tessera run - --size 16x16 -o - >part", 1, {"frame 1", "--size"});
  fails("tessera run good.y4m -o out.gif", 2, {"y4m", "mp4"});
  fails("tessera run good.y4m -o out.y4m --depth 16", 2, {"--depth", "in a container"});
  fails("tessera run good.y4m -o good.y4m", 2, {"overwritten"});
  fails("tessera run /dev/zero --size 16x16 -o - | head -c 1", 1, {"Broken pipe"});
  CHECK(text("part").size() == 16 * 16 * 3);
  CHECK(files(".") == "dv.y4m good.y4m part");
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
