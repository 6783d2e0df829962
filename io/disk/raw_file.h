#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include <hindsight/io/disk/descriptor.h>
#include <hindsight/io/disk/disk_context.h>
#include <hindsight/io/disk/faults.h>

namespace hindsight::disk_io {

/// An open file, with O_DIRECT where that works, and the wording of its failures.
class RawFile {
 public:
  static RawFile scratch(DiskContext& context);
  static RawFile create(DiskContext& context, const std::filesystem::path& path);
  static RawFile open_sealed(DiskContext& context, const std::filesystem::path& path);

  DiskContext& context() const { return *context_; }
  int descriptor() const { return descriptor_.number(); }
  bool direct() const { return direct_; }
  bool sealed() const { return role_ == Role::kSealed; }
  /// For messages.
  std::string name() const;
  int64_t length() const;

  DiskFault fault(DiskCall::Kind kind, int64_t offset = 0, int64_t bytes = 0) const {
    return context_->fault(kind, path_, offset, bytes);
  }

  /// Allocates a range, where the file system can.
  void reserve(int64_t offset, int64_t bytes) const;
  /// Syncs the file. From then on, damage to it is reported as an InputError.
  void seal();
  /// The same file without O_DIRECT.
  Descriptor reopen_buffered() const;

  /// Throws for a system call that failed to `action` the file.
  [[noreturn]] void fail(std::string_view action, int error) const;
  void set_remedy(std::string_view remedy) { remedy_ = remedy; }
  /// Throws for contents that are wrong. `problem` continues the file's name.
  [[noreturn]] void fail_damaged(std::string_view problem) const;

 private:
  enum class Role : uint8_t { kScratch, kUnsealed, kSealed };

  RawFile(DiskContext& context, std::filesystem::path path, Role role, Descriptor descriptor);
  bool try_direct() const;

  DiskContext* context_;
  std::filesystem::path path_;  ///< For a scratch file, its folder.
  Role role_;
  Descriptor descriptor_;
  bool direct_ = false;
  /// Ends the message on damage to a sealed file.
  std::string remedy_ = "restore it or make it again";
};

}  // namespace hindsight::disk_io
