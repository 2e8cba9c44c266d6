// What a path leads to. None of these fails: a path that cannot be followed stands for itself.
#pragma once

#include <filesystem>
#include <optional>
#include <string>

namespace untwist::internal {

std::filesystem::path FolderOf(const std::filesystem::path& path);

// The file at the end of all links.
std::filesystem::path Resolved(const std::filesystem::path& path);

// The name `path` in its real folder. Unlike Resolved, this may be a link.
std::filesystem::path EntryOf(const std::filesystem::path& path);

// Whether the name is taken, even by a link that leads nowhere.
bool Exists(const std::string& path);

bool IsSameFile(const std::string& a, const std::string& b);

// Whether `path` must be written to, not replaced: "-", a device, a pipe, or an open descriptor such as /dev/stdout,
// whatever that is open on.
bool IsStream(const std::string& path);

// Which of our own descriptors `path` names, if any.
std::optional<int> DescriptorOf(const std::string& path);

// Whether it is /dev/null, by any name.
bool IsNullDevice(const std::string& path);

// Whether writing one of the paths would spoil what the other holds, now or once it is written.
bool IsSamePlace(const std::string& a, const std::string& b);

}  // namespace untwist::internal
