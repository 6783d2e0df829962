hindsight_tests(rows SOURCES row_cache_test.cpp row_codec_test.cpp LIBRARIES hindsight_rows hwy::hwy)
