subdir('bench')
subdir('cli')
subdir('viewer')
subdir('examples')
