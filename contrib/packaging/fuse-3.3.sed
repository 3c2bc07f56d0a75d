s/(define FUSE_MINOR_VERSION) .*/\1 3/
s/\b(fuse_log|fuse_log_level|fuse_set_log_func|cache_readdir|copy_file_range|lseek|fuse_reply_lseek)\b([^.]|$)/after_3_3_&/g
s/\bFUSE_(LOG_[A-Z]+|CAP_NO_OPENDIR_SUPPORT|CAP_EXPLICIT_INVAL_DATA)\b/AFTER_3_3_&/g
