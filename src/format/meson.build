subdir('text')
subdir('dat')
subdir('proto')
