#include <algorithm>
#include <random>

#include "tests/cli/shell.hpp"

namespace tessera::testing {
namespace {

using Texts = std::vector<std::string>;

const std::string turn = " --op transpose=1,0,2 ";

struct Batch : Shell {
  void write_frames(int count) const {
    for (int i = 0; i < count; ++i) {
      write("in/" + std::to_string(i % 3) + "/" + std::to_string(i) + ".png", noise({24, 32 + i % 2, 3}, i));
    }
  }
  [[nodiscard]] std::ptrdiff_t count(const std::string& report, const std::string& status) const {
    return std::ranges::count(json_members(text(report), "/status"), status);
  }
  /// Runs a batch on one thread, and returns what became of each input.
  [[nodiscard]] Texts statuses(const std::string& command) const {
    return json_members(ok(command + " -j1 --report -").out, "/status");
  }
  /// Sends a signal to a resumed run once it has done this many more files, and returns the run's status.
  [[nodiscard]] int interrupt(const std::string& signal, int files) const {
    // Without job control, a background command would ignore SIGINT.
    return run("set -m; : >log; tessera run in" + turn + "-o out --resume --report log &\n" +
               "while kill -0 $! && (( $(grep -c '\"done\"' log) < " + std::to_string(files) +
               " )); do sleep 0.005; done\n" + "kill -" + signal + " $!; wait $!")
        .status;
  }
};

TEST_CASE_METHOD(Batch, "images as people save them give the same result as a clean PNG") {
  const Array pixels = noise({10, 14, 3});
  write("in/clean.png", pixels);
  for (const char* name :
       {"UPPER.PNG", "wrong.jpg", "no extension", "sub folder/café ü[1].png", "-dash {}.png"}) {
    write(std::string("in/") + name, text("in/clean.png"));
  }
  for (const char* name : {".DS_Store", "._clean.png", ".git/a.png", "Thumbs.db", "notes.txt"}) {
    write(std::string("in/") + name, "stray");
  }
  write("in/float.exr", pixels);
  write("in/deep.png", values("in/float.exr"));
  ok("ffmpeg -i in/clean.png in/tiff.tif -lossless 1 -pix_fmt bgra in/webp.webp");

  for (int pass = 0; pass < 2; ++pass) {
    // The second time, the output folder inside the input is full.
    ok("tessera run in/" + turn + "-o in/out --depth 8 --metadata none");
    CHECK(files("in/out") ==
          "-dash {}.png UPPER.png clean.png deep.png float.png no extension.png sub folder/café ü[1].png "
          "tiff.png webp.png wrong.png");
  }
  CHECK(difference(values("in/out/clean.png"), transposed(pixels)) == 0);
  ok("find in/out -name '*.png' -print0 | xargs -0 -n1 cmp in/out/clean.png");
}

TEST_CASE_METHOD(Batch, "outputs that would clash are refused before any work") {
  write("in/IMG_1.JPG", noise({8, 8, 3}));
  write("in/IMG_1.PNG", noise({8, 8, 3}));
  write("other/IMG_1.png", noise({8, 8, 3}));
  fails("tessera run in -o out", 2, {"IMG_1.JPG", "IMG_1.PNG", "--keep-extension"});
  fails("ln -s other link; tessera run other -o link", 2, {"IMG_1.png", "overwritten"});
  fails("tessera run other -o out --report other/IMG_1.png", 2, {"overwritten"});
  fails("tessera run - -o other/IMG_1.png < other/IMG_1.png", 2, {"overwritten"});
  fails("tessera profile other/IMG_1.png --op mul=2 --trace link/IMG_1.png", 2, {"overwritten"});
  fails("tessera profile in/IMG_1.PNG --op mul=other/IMG_1.png --trace link/IMG_1.png", 2, {"overwritten"});
  fails("tessera run other --boxes a,b --shard 0/2 -o all.jsonl", 2, {"--shard", "folder"});
  fails("mkdir empty; tessera run empty -o out", 1, {"no image", "empty"});
  CHECK(files("out").empty());
  ok("tessera run in -o out --keep-extension --format WEBP --quality 50");
  CHECK(files("out") == "IMG_1.JPG.webp IMG_1.PNG.webp");
}

TEST_CASE_METHOD(Batch, "a list comes from a file or stdin, and --root mirrors its paths") {
  write_frames(3);
  write("list.txt", "in/0/0.png\r\n\r\nin/2\r\n");
  ok("tessera run --list list.txt -o flat; find \"$PWD/in\" -type f | tessera run --list - --root in/ -o "
     "deep");
  CHECK(files("flat") == "0.png 2.png");
  CHECK(files("deep") == "0/0.png 1/1.png 2/2.png");
}

TEST_CASE_METHOD(Batch, "a bad file is reported and skipped") {
  write_frames(4);
  write("in/0/\"cut\"\xFF.png", text("in/0/0.png").substr(0, 1000));
  fails("tessera run in absent.png -o out --report log -j1", 1,
        {"llvmpipe", "truncated", "absent.png", "4 done", "2 failed"});
  CHECK(files("out") == "0/0.png 0/3.png 1/1.png 2/2.png");
  CHECK(json_members(text("log"), "/status") == Texts{"failed", "done", "done", "done", "done", "failed"});
  CHECK(json_members(text("log"), "/input").at(0) == "in/0/\"cut\"\uFFFD.png");
  CHECK(json_members(text("log"), "/outputs/0").at(1) == "out/0/0.png");
}

TEST_CASE_METHOD(Batch, "a full disk stops the run") {
  write_frames(9);
  fails("mkdir -p out/0; ln -s /dev/full out/0/3.png; tessera run in -o out -j1", 1,
        {"out/0/3.png", "the disk is full"});
  CHECK(files("out") == "0/0.png 0/3.png");
}

TEST_CASE_METHOD(Batch, "more sizes than there are plans, within a budget that holds few of them") {
  for (int i = 0; i < 9; ++i) write("in/" + std::to_string(i) + ".png", noise({100 + i, 100, 4}, i));
  for (const std::string budget : {"4G", "300K"}) {
    ok("tessera run in" + turn + "-o out --memory-budget " + budget);
    for (int i = 0; i < 9; ++i)
      CHECK(difference(values("out/" + std::to_string(i) + ".png"),
                       transposed(noise({100 + i, 100, 4}, i))) == 0);
  }
}

TEST_CASE_METHOD(Batch, "a lost context stops the run, and --resume does the rest") {
  write_frames(9);
  ok("tessera run in" + turn + "-o clean");
  // AddressSanitizer would insist on being loaded first.
  const std::string losing =
      "LOST_AT_READBACK=5 ASAN_OPTIONS=$ASAN_OPTIONS:verify_asan_link_order=0 "
      "LD_PRELOAD=$LD_PRELOAD:'" TESSERA_LOSING_DRIVER "' tessera run ";
  const std::string message =
      fails(losing + "in" + turn + "-o out -j1 --report log", 1, {"context was lost", "--resume"});
  CHECK(json_members(text("log"), "/status") == Texts{"done", "done", "done", "done", "failed"});
  CHECK(message.find("lost") == message.rfind("lost"));
  CHECK(files("out") == "0/0.png 0/3.png 0/6.png 1/1.png");
  // With several files on the GPU, none of them may come back as data.
  fails(losing + "in" + turn + "-o busy -j8", 1, {"context was lost"});
  CHECK(std::ranges::count(files("busy"), '/') <= 4);
  ok("for out in out busy; do tessera run in" + turn +
     "-o $out --resume; diff -r -x .tessera clean $out; done");

  fails(losing + "/dev/zero --size 16x16 -o video.rgb", 1, {"context was lost"});
  ok("test ! -e video.rgb");
}

TEST_CASE_METHOD(Batch, "--resume skips only what this pipeline made") {
  write_frames(3);
  write("gain.npy", Array::of<float>({}, std::vector{0.5F}));
  const std::string command = "tessera run in --op mul=gain.npy -o out --resume";
  fails(command + " --op tile=2 --report out/log", 1, {"3 failed"});
  CHECK(statuses(command + "; rm out/0/0.png; " + command) == Texts{"done", "skipped", "skipped"});

  CHECK(statuses("mkdir copy; cp gain.npy copy; tessera run in --op mul=./copy/gain.npy -o out --resume") ==
        Texts(3, "skipped"));

  fails("tessera run in --op mul=<(cat gain.npy) -o out --resume", 2, {"cannot tell", "as a file"});
  ok("mkfifo pipe; cat gain.npy >pipe & tessera run in --op mul=pipe -o piped; cmp {piped,out}/0/0.png");
  fails(command + " --op relu", 2, {"pipeline has changed", "relu"});
  fails(command + " --precision f16", 2, {"f32", "f16"});
  write("gain.npy", Array::of<float>({}, std::vector{0.25F}));
  fails(command, 2, {"pipeline has changed", "gain.npy"});

  // A new pipeline that got through one file leaves the others to be redone.
  ok("tessera run in/0 --root in --op mul=gain.npy -o out");
  CHECK(statuses(command) == Texts{"skipped", "done", "done"});
}

TEST_CASE_METHOD(Batch, "--resume goes by contents, whatever the names, sizes and times are") {
  for (unsigned i = 0; i < 3; ++i) {
    write("first/" + std::to_string(i) + ".npy", noise({4}, i));
    write("second/" + std::to_string(i) + ".npy", noise({4}, i == 1 ? i : i + 10));
  }
  ok("touch -d 2020-01-01 first/* second/*; tessera run first -o out");
  const std::string resume = "tessera run second -o out --resume";
  CHECK(statuses(resume) == Texts{"done", "skipped", "done"});
  ok("diff -r -x .tessera second out");

  ok("tessera run first/0.npy -o out/0.npy; cp -p out/1.npy out/2.npy");
  CHECK(statuses(resume) == Texts{"done", "skipped", "done"});
  ok("diff -r -x .tessera second out");

  CHECK(statuses("touch second/*; cp -r out copy; tessera run ./second/ -o copy/ --resume") ==
        Texts(3, "skipped"));
  CHECK(statuses("truncate -s -2 out/.tessera/receipts-0; rm out/0.npy; " + resume).front() == "done");
  CHECK(statuses(resume) == Texts(3, "skipped"));
  CHECK(statuses("sed -i 's/receipts 1/receipts 2/' out/.tessera/receipts-0; " + resume) == Texts(3, "done"));
}

TEST_CASE_METHOD(Batch, "several results go in a folder for each input, and --resume looks at each") {
  write("a.npy", Array::of<float>({3}, std::vector<float>{1, 3, 2}));
  const std::string command = "tessera run a.npy --op top_k=2 -o out --resume";
  CHECK(statuses(command + "; " + command) == Texts{"skipped"});
  CHECK(statuses("rm out/a/indices.npy; " + command) == Texts{"done"});
  CHECK(files("out") == "a/indices.npy a/values.npy");
  CHECK(values("out/a/indices.npy").values<int>() == std::vector{1, 2});
  fails("cp a.npy out/a/values.npy; " + command, 1, {"out/a/values.npy", "not overwritten"});
  CHECK(text("out/a/values.npy") == text("a.npy"));
}

TEST_CASE_METHOD(Batch, "among the inputs, a batch replaces only what a batch wrote") {
  write("in/a.png", noise({8, 8, 3}, 1));
  write("in/b.png", noise({8, 8, 3}, 2));
  write("in/best/b.png", noise({8, 8, 3}, 3));
  const std::string mine = text("in/best/b.png");
  ok("ln -s in/best link");
  for (const std::string command :
       {"tessera run in -o in/best", "tessera run in/ -o link --resume", "tessera run in/*.png -o in/best/",
        "cd in; tessera run a.png b.png -o best",
        "ls in/*.png | tessera run --list - --root in -o in/best"}) {
    fails(command, 2, {"b.png", "not overwritten"});
  }
  ok("test \"$(ls -A in/best)\" = b.png");
  CHECK(text("in/best/b.png") == mine);

  ok("mv in/best/b.png in/best/c.png; tessera run in -o in/best --shard 1/2; tessera run in -o in/best");
  CHECK(statuses("tessera run in -o link --resume") == Texts(2, "skipped"));
  CHECK(statuses("tessera run in" + turn + "-o in/best") == Texts(2, "done"));
  CHECK(difference(values("in/best/b.png"), transposed(values("in/b.png"))) == 0);
  fails("cp in/best/c.png in/best/a.png; tessera run in -o in/best", 2, {"in/best/a.png"});
  CHECK(text("in/best/a.png") == mine);

  // Nor is a step's file replaced, wherever it lies.
  write("masks/a.png", mine);
  fails("tessera run in/a.png --op mul=masks/a.png -o masks", 2, {"masks/a.png", "overwritten"});
}

TEST_CASE_METHOD(Batch, "results go beside their inputs only where a later run can tell them apart") {
  write("in/a.jpg", noise({8, 8, 3}));
  fails("tessera run in -o in/ --format png", 2, {"input folder"});
  CHECK(statuses("tessera run in/*.jpg -o in; tessera run in/*.jpg -o in --resume") == Texts{"skipped"});
}

TEST_CASE_METHOD(Batch, "a huge file is refused from its header") {
  write("huge.npy", std::string("\x93NUMPY\x01\x00\x76\x00", 10) +
                        "{'descr': '<f4', 'fortran_order': False, 'shape': (524288, 524288), }");
  // A hole, and far more than could be read in passing.
  ok("printf '%200s' '' >>huge.npy; truncate -s 200G huge.npy");
  for (const std::string out : {"out.npy", "out --resume"})
    fails("tessera run huge.npy -o " + out, 1, {"huge.npy", "2147483647"});
}

TEST_CASE_METHOD(Batch, "a report keeps the lines of earlier runs, and is no other file") {
  write("in/a.png", noise({8, 8, 3}));
  write("notes.txt", "mine");
  write("list.txt", "in/a.png");
  const std::string command = "tessera run in -o out --resume --report out/log.jsonl";
  ok(command + "; " + command +
     "; head -c 3 /dev/zero | tessera run - --size 1x1 -o a.rgb --report out/log.jsonl");
  CHECK(json_members(text("out/log.jsonl"), "/status") == Texts{"done", "skipped", "done"});
  CHECK(json_members(text("out/log.jsonl"), "/outputs/0") == Texts{"out/a.png", "out/a.png", "a.rgb"});
  const Ran after_cut = ok("truncate -s -9 out/log.jsonl; " + command + "; tail -1 out/log.jsonl");
  CHECK(json_members(after_cut.out, "/status") == Texts{"skipped"});

  for (const std::string arguments :
       {"in -o new --report ./new/a.png", "in -o new --report new/a/0.npy", "in -o new/ --report new",
        "in -o new --report new/.tessera/pipeline", "in --root . -o new --report new/in",
        "in/a.png -o new.png --report $PWD/new.png", "in/a.png -o - --report -",
        "in/a.png -o - --report /dev/stdout", "in/a.png -o new.png --report notes.txt"}) {
    fails("tessera run " + arguments, 2, {"--report"});
  }
  fails("tessera run --list list.txt -o new --report list.txt", 2, {"overwritten"});
  ok("test ! -e new -a ! -e new.png");
  CHECK(text("notes.txt") == "mine");
}

TEST_CASE_METHOD(Batch, "interrupted and sharded runs give the bytes of one clean run") {
  constexpr int frames = 400;
  write_frames(frames);
  ok("tessera run in" + turn + "-o clean");
  CHECK(difference(values("clean/0/399.png"), transposed(values("in/0/399.png"))) == 0);

  std::mt19937 random(7);
  CHECK(interrupt("INT", 1) == 130);
  CHECK(count("log", "done") < frames);
  CHECK(files("out").find(".part") == std::string::npos);
  for (int i = 0; i < 4; ++i) CHECK(interrupt("KILL", 1 + static_cast<int>(random() % 20)) == 137);
  ok("rm log; tessera run in" + turn + "-o out --resume --report log; diff -r -x .tessera clean out");
  CHECK(count("log", "skipped") > 0);
  CHECK(count("log", "skipped") + count("log", "done") == frames);

  // The recipe in docs/batch.md, with a cache that all three fill at once.
  ok("parallel --will-cite -j3 tessera run in" + turn +
     "-o sharded --cache-dir cache --resume --shard {}/3 --report log{} ::: 0 1 2\n"
     "diff -r -x .tessera clean sharded; cat log0 log1 log2 >log");
  CHECK(count("log", "done") == frames);
  for (const char* report : {"log0", "log1", "log2"}) CHECK(count(report, "done") > frames / 5);
}

TEST_CASE_METHOD(Batch, "a terminal gets a bar, and a log plain lines") {
  write_frames(3);
  const std::string screen = ok("script -qec 'tessera run in -o out' /dev/null").out;
  CHECK(screen.find("\r[########  ") != std::string::npos);
  CHECK(screen.find(" left") != std::string::npos);
  CHECK(ok("tessera run in -o out").err.find_first_of("\r\33") == std::string::npos);
}

}  // namespace
}  // namespace tessera::testing
