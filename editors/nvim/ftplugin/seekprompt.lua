require('seek.keys').prompt(vim.api.nvim_get_current_buf())
