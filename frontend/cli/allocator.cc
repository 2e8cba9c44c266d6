// jemalloc's options. The optimizer touches most of its memory once, so huge pages save it many faults.
extern "C" {
[[gnu::visibility("default")]] const char* malloc_conf = "thp:always,narenas:1";
}
