#pragma once

#include <cstdint>
#include <functional>
#include <memory>

#include <hindsight/core/progress.h>
#include <hindsight/io/disk/disk.h>
#include <hindsight/io/stored/stored_array.h>

namespace hindsight {

/// What one sort of an import works with. Its progress counts each item twice: in, and out.
struct ImportStep {
  int64_t memory = 0;  ///< For the sorter alone.
  std::shared_ptr<Disk> disk;
  ArrayMaker make_array;
  Progress progress;

  std::function<void()> pulse() {
    return [this] { progress.advance(); };
  }
};

}  // namespace hindsight
