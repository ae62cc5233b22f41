protobuf_dep = dependency('protobuf', required: get_option('onnx'))
onnx_proto_dep = cpp.find_library('onnx_proto', has_headers: 'onnx/onnx-ml.pb.h', required: get_option('onnx'))
have_onnx = protobuf_dep.found() and onnx_proto_dep.found()
if not have_onnx
  tessera_onnx_dep = dependency('', required: false)
  subdir_done()
endif

tessera_onnx_dep = declare_dependency(include_directories: 'include', dependencies: tessera_dep)
meson.override_dependency('tessera-onnx', tessera_onnx_dep)
