project('consumer', 'cpp', default_options: ['cpp_std=c++20'])

executable('consumer', 'main.cpp', cpp_args: '-DWITH_IO', dependencies: [dependency('tessera'), dependency('tessera-io')])
