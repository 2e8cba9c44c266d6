// jemalloc's options. The optimizer touches most of its memory once, so huge pages save it many faults. So does
// reusing the memory of large tensors, which by default goes back to the system at once.
extern "C" {
[[gnu::visibility("default")]] const char* malloc_conf = "thp:always,narenas:1,oversize_threshold:0";
}
