shared_library('nvidia-ml', 'mock_nvml.c', soversion: '1')
