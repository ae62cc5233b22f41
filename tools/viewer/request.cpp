#include "tools/viewer/request.hpp"

#include <algorithm>

#include "tools/pipeline/operand.hpp"
#include "tools/pipeline/paths.hpp"

namespace tessera::viewer {

bool is_dump(const std::string& path) {
  return pipeline::is_folder(path) && pipeline::identity_of(path + "/dump.json").has_value();
}

bool is_model_file(const std::string& path) {
  return pipeline::is_one_of(pipeline::extension_of(path), "onnx|tflite") && !pipeline::is_folder(path);
}

std::vector<std::string> files_of(const Request& request) {
  std::vector<std::string> files = pipeline::possible_files(request.recipe);
  for (const std::string& folder : std::vector(files)) {
    if (pipeline::is_folder(folder))
      std::ranges::copy(pipeline::partners_in(folder, pipeline::file_name(request.input)),
                        std::back_inserter(files));
  }
  files.insert(files.end(), {request.input, request.reference, request.boxes.labels_file});
  files.insert(files.end(), request.more_inputs.begin(), request.more_inputs.end());
  return files;
}

std::string short_name(const std::string& path) {
  return pipeline::file_name(path.substr(0, path.find_last_not_of('/') + 1));
}

}  // namespace tessera::viewer
