// Other devices: their displays, their budgets, and the self-test.

#include "tests/cli/shell.hpp"

namespace tessera::testing {
namespace {

using Catch::Contains;

TEST_CASE("a headless engine starts on a board's EGL") {
  SKIP_UNLESS(TESSERA_TEST_SANITIZED == 0, "a sanitizer must be the first library");
  const Shell shell;
  const Array pixels = noise({20, 30, 3});
  shell.write("in.npy", pixels);
  for (const std::string board : {"default", "pbuffer", "gbm", "gbm pbuffer", "old pbuffer"}) {
    INFO(board);
    shell.ok("rm -f out.npy; BOARD='" + board +
             "' LD_PRELOAD=" TESSERA_BOARD_DRIVER " tessera run in.npy --op transpose=1,0,2 -o out.npy");
    CHECK(shell.values("out.npy").bytes == transposed(pixels).bytes);
  }
}

TEST_CASE("profile shows each pass's work, and the slices that a budget makes of it") {
  const Shell shell;
  shell.write("a.npy", Array::zeros({200, 200}, DType::Float32));
  const std::string command = "tessera profile a.npy --op matmul=a.npy --runs 1";
  CHECK_THAT(shell.ok(command).out,
             Contains("0.016      1") && Contains("largest draw or dispatch: 0.016 GFLOP"));
  CHECK_THAT(shell.ok(command + " --pass-budget 0.005").out, Contains("0.016      4"));
  shell.fails(command + " --pass-budget 0", 2, {"--pass-budget", "GFLOP"});
}

TEST_CASE("the self-test passes, and needs no files") {
  const Shell shell;
  const std::string report = shell.ok("tessera selftest").out;
  CHECK_THAT(report, Contains("llvmpipe") && Contains("driver-faults") && Contains(" passed, 0 failed"));
  shell.fails("tessera selftest --only nonesuch", 2, {"nonesuch", "special-values"});
}

TEST_CASE("the self-test names what a faulty driver gets wrong") {
  SKIP_UNLESS(TESSERA_TEST_SANITIZED == 0, "a sanitizer must be the first library");
  const Ran ran =
      Shell().run("DROPS_NAN=1 LD_PRELOAD=" TESSERA_LOSING_DRIVER " tessera selftest --only special-values");
  CHECK(ran.status == 1);
  CHECK_THAT(ran.out, Contains("FAILED") && Contains("NaN passes max (packed f32)"));
}

}  // namespace
}  // namespace tessera::testing
