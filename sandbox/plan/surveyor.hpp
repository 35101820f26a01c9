#pragma once

// The steps behind `survey_host`. survey.cpp turns the policy's entries into rules; existing.cpp finds
// the files that those rules catch.

#include <set>

#include "sandbox/plan/mount_table.hpp"
#include "sandbox/plan/scan.hpp"
#include "sandbox/plan/survey.hpp"

namespace cordon {

class Surveyor {
 public:
  Surveyor(const Policy& policy, const SurveyOptions& options);
  Survey run() &&;

 private:
  struct Entry {
    Trace base;
    std::string glob;
    std::string label;
  };
  enum class Existing { is_literal, may_be_glob };
  Entry resolve(const std::string& written, std::string_view key, Existing existing) const;

  void add_denials(const std::vector<std::string>& entries, std::string_view key,
                   std::vector<FileRule>& rules);
  void add_denial(const Entry& entry, std::vector<FileRule>& rules);
  void add_protections();
  void add_write_grants();
  void add_writable_root(const Entry& entry);
  void add_grants(const std::vector<std::string>& entries, std::string_view key,
                  std::vector<FileRule>& rules);
  bool is_usable_grant(const Entry& entry);
  void add_own_folders();
  void open_programs();
  void keep_in_view(const Trace& trace);
  void name_void_grants();
  Site& site(const std::string& path, FileType type);

  void find_existing();
  ScanOrder scan_order() const;
  void consider_folder(const std::string& path);
  void consider(const std::string& path, FileType type);
  void consider_read_globs(const Components& path);
  void lock_if_closed(const std::string& folder);
  void follow_link(const std::string& path);
  void follow_git_pointer(const std::string& path);
  void follow_protected_names(const std::string& folder);

  const Policy& policy_;
  const SurveyOptions& options_;
  std::string home_;
  size_t depth_;
  MountTable mounts_;
  /// Where all write grants lead, and where those lead that no server could have redirected.
  WritableFolders named_folders_;
  std::vector<std::string> granted_folders_;
  std::vector<PathPattern> read_globs_;
  std::set<std::string> followed_;
  Survey survey_;
};

}  // namespace cordon
