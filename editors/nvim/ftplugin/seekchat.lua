require('seek.keys').chat(vim.api.nvim_get_current_buf())
