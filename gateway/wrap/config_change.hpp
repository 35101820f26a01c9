#pragma once

#include <string>
#include <vector>

#include "gateway/wrap/entry_change.hpp"

namespace cordon {

/// What `wrap` or `unwrap` does with one file.
struct ConfigChange {
  struct Server {
    std::string name;
    std::string project;
    size_t line = 0;
    EntryChange change;
  };

  std::string path;
  std::vector<Server> servers;
  std::string old_bytes;
  std::string new_bytes;
  /// Only for a dry run.
  std::string diff;

  /// Reads the file and writes nothing. Throws an Error.
  static ConfigChange plan(const std::string& path, EntryChanger& changer, const WrapContext& context);
  bool changes_file() const { return new_bytes != old_bytes; }
  /// If the client has written the file meanwhile, it plans again from what is there now. Throws an Error.
  void save(EntryChanger& changer, const WrapContext& context);
};

}  // namespace cordon
