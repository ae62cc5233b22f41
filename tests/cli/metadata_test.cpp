// ExifTool writes and reads the metadata.

#include "tests/cli/shell.hpp"

namespace tessera::testing {
namespace {

struct Labelled : Shell {
  /// The values of these tags, with a dash for each that is missing.
  [[nodiscard]] std::string tags(const std::string& file, const std::string& names) const {
    return ok("exiftool -n -s3 -f " + names + " " + file + " | paste -sd '|' | tr -d '\\n'").out;
  }
};

TEST_CASE_METHOD(Labelled,
                 "the resolution, date, camera and copyright pass between all formats, and GPS does not") {
  for (const std::string from : {"jpg", "png", "tif", "webp"}) {
    write("in/" + from + "." + from, noise({6, 8, 3}));
  }
  ok("exiftool -overwrite_original -n -ExifByteOrder=MM -IFD0:Model=Camera -IFD0:Copyright='© Owner' "
     "-ExifIFD:DateTimeOriginal='2020:01:02 03:04:05' -ExposureTime=0.25 -IFD0:Orientation=6 "
     "-IFD0:XResolution=300 "
     "-IFD0:YResolution=200 -IFD0:ResolutionUnit=2 -GPS:GPSLatitude=12 -XMP:GPSLongitude=34 "
     "-XMP:Orientation=6 in");
  const std::string facts = "-IFD0:Model -IFD0:Copyright -ExifIFD:DateTimeOriginal -ExposureTime";
  const std::string place = " -GPS:GPSLatitude -XMP:GPSLongitude -XMP:Orientation";
  for (const std::string to : {"jpg", "png", "tif", "webp"}) {
    INFO(to);
    ok("rm -rf out; for kept in usual all none; do tessera run in --format " + to +
       " --metadata $kept -o out/$kept; done");
    // Every input gives the same line.
    const auto common = [&](const std::string& folder, const std::string& names) {
      return ok("exiftool -n -T " + names + " out/" + folder + " | sort | uniq -c | tr -s ' \\t' ' '").out;
    };
    CHECK(common("usual", facts + " -ImageWidth -IFD0:Orientation -IFD0:XResolution -IFD0:YResolution" +
                              place) == " 4 Camera © Owner 2020:01:02 03:04:05 0.25 6 1 200 300 - - -\n");
    CHECK(common("all", facts + " -IFD0:Orientation" + place) ==
          " 4 Camera © Owner 2020:01:02 03:04:05 0.25 1 12 34 1\n");
    CHECK(common("none", facts + " -PixelsPerUnitX" + place) == " 4 - - - - - - - -\n");
  }
  ok("tessera run in/jpg.jpg -o a.png; tessera run a.png -o a.exr; tessera run a.exr -o a.jpg");
  CHECK(tags("a.png", "-PixelsPerUnitX -PixelsPerUnitY -PNG:Copyright") == "7874|11811|© Owner");
  CHECK(tags("a.jpg", "-JFIF:XResolution -JFIF:YResolution -JFIF:ResolutionUnit -Model -Copyright") ==
        "200|300|1|Camera|© Owner");
}

TEST_CASE_METHOD(Labelled, "a thumbnail is kept only on request") {
  write("in.jpg", noise({40, 40, 3}));
  write("small.jpg", noise({4, 4, 3}));
  ok("exiftool -Model=Camera '-ThumbnailImage<=small.jpg' in.jpg\n"
     "tessera run in.jpg -o usual.jpg; tessera run in.jpg --metadata all -o all.jpg");
  CHECK(tags("usual.jpg", "-Model -ThumbnailLength") == "Camera|-");
  CHECK(ok("exiftool -b -ThumbnailImage all.jpg").out == text("small.jpg"));
}

TEST_CASE_METHOD(Labelled, "a copyright and a date are kept wherever the input had them") {
  for (const char* name : {"xmp.jpg", "iptc.jpg", "text.png"}) write(name, noise({6, 8, 3}));
  ok("exiftool -XMP:Rights='A & B' -XMP:CreateDate='2020:01:02 00:00:00' -XMP:GPSLatitude=12 xmp.jpg\n"
     "exiftool -IPTC:CopyrightNotice='A & B' -IPTC:DateCreated=2020:01:02 -IPTC:City=Town iptc.jpg\n"
     "exiftool -PNG:Copyright='A & B' '-PNG:CreationTime#=Thu, 02 Jan 2020 00:00:00 GMT' text.png\n"
     "tessera run xmp.jpg iptc.jpg text.png --format jpg -o out; tessera run iptc.jpg --metadata all -o "
     "all.jpg");
  for (const char* name : {"out/xmp.jpg", "out/iptc.jpg", "out/text.jpg"})
    CHECK(tags(name, "-Copyright -DateTimeOriginal -GPSLatitude -City") == "A & B|2020:01:02 00:00:00|-|-");
  CHECK(tags("all.jpg", "-IPTC:City") == "Town");
}

}  // namespace
}  // namespace tessera::testing
