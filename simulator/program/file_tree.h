#pragma once

#include <string>

#include "simulator/node/device/settings.h"

namespace genvk::sim {

/// A temporary directory with the /dev and /sys files through which drivers find a GPU.
class FileTree {
 public:
  explicit FileTree(const Settings& settings);
  FileTree(const FileTree&) = delete;
  FileTree& operator=(const FileTree&) = delete;
  ~FileTree();

  const std::string& root() const { return root_; }

 private:
  void write(const std::string& path, const std::string& text) const;
  void link(const std::string& path, const std::string& target) const;

  std::string root_;
};

}  // namespace genvk::sim
