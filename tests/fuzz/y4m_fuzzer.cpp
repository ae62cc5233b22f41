#include <cstdint>
#include <cstdlib>

#include "tools/pipeline/video/y4m.hpp"

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using tessera::pipeline::Y4mHeader;
  Y4mHeader header;
  try {
    header = Y4mHeader::parse({reinterpret_cast<const char*>(data), size});
  } catch (const tessera::Error&) {
    return 0;
  }
  const Y4mHeader again = Y4mHeader::parse(header.line());
  if (again.plane_shapes() != header.plane_shapes() || again.range != header.range) std::abort();
  const Y4mHeader turned = header.after({header.width, header.height, 3}, {{{.from = 1}, {.from = 0}}});
  if (Y4mHeader::parse(turned.line()).plane_shapes() != turned.plane_shapes()) std::abort();
  return 0;
}
