#pragma once

// From the steps' outputs to the bytes of image and array files.

#include <string>

#include "tools/cli/run_options.hpp"
#include "tools/cli/runner.hpp"

namespace tessera::cli {

/// An output as it is read back for `format`, which is as `JobList::format` gives it. A picture's own format
/// may be left open, since inputs of several formats share a plan.
Result result_for(const Value& output, const Input& input, const std::string& format,
                  const RunOptions& options);

/// One that holds the input's values.
std::string default_picture_format(const Input& input, const RunOptions& options);

/// Takes the result's values.
io::Bytes encode_result(Result& result, const Input& input, const RunOptions& options);

}  // namespace tessera::cli
