local kit = require('kit')
local equal, has, lacks = kit.equal, kit.has, kit.lacks

return function(test)
  test('restore takes back the files and the conversation, and branch copies it', function(w)
    w:turn('First', kit.write('a.txt', 'one\n'), 'Wrote one.')
    w:turn('Second', kit.write('a.txt', 'two\n'), 'Wrote two.')
    w:will_answer('Before turn 2: Second', 'files and the conversation')
    w:run('Seek restore', 'Restored: a.txt')
    w:sees('Second', 'buffer', 'seek://prompt')
    equal(w:read('a.txt'), 'one\n')
    lacks(w:chat(), 'Wrote two.')
    w:command('Seek ask /redo')
    w:sees('• /redo')
    has(w:chat(), 'Wrote two.')
    equal(w:read('a.txt'), 'two\n')

    w:will_answer('Before turn 2')
    w:command('Seek branch')
    w:sees('Second\n\nSecond', 'buffer', 'seek://prompt')
    w:turn('Other', 'Another way.')
    has(w:told(), 'Wrote one.')
    lacks(w:told() .. w:chat(), 'Wrote two.')
    w:command('Seek branch 1')
    w:sees('First', 'buffer', 'seek://prompt')
    lacks(w:chat(), 'Wrote one.')
  end)

  test('a session resumes in a new editor, with its earlier pages and its undo', function(w)
    w:turn('About apples', kit.write('a.txt', 'apples\n'), 'Apples it is.')
    w:command('Seek new')
    w:eventually(function()
      return not w:chat():find('Apples')
    end)
    w:turn('About pears', 'Pears it is.')
    w:quit()
    w:start()
    w:command('Seek resume')
    w:sees('Pears it is.')
    w:lua('require("seek.client").PAGE = 2')
    w:will_answer('apples')
    w:command('Seek sessions')
    w:sees('Apples it is.')
    lacks(w:chat(), '> About apples')
    w:in_chat('loads earlier', '<CR>')
    w:sees('> About apples\n\n✓ create a.txt')
    w:run('Seek undo', 'Undone: a.txt')
    equal(w:read('a.txt'), nil)
  end)

  test('a session is compacted, and only the chosen decisions are remembered', function(w)
    w:turn('Talk', kit.numbered(300))
    w:script('We talked.')
    w:run('Seek compact', 'Compacted from')
    has(w:chat(), '✓ compact the conversation (')
    has(w:chat(), '┊ We talked.')
    w:script(vim.json.encode({
      candidates = {
        { name = 'tabs', tagline = 'Indent with tabs', content = 'Always.' },
        { name = 'pears', tagline = 'Prefer pears', content = 'Mostly.' },
      },
    }))
    w:will_answer('tabs')
    w:command('Seek distill')
    w:sees('Remembered tabs.')
    w:command('Seek new')
    w:eventually(function()
      return not w:chat():find('Remembered')
    end)
    w:turn('Hello', 'Hi.')
    has(w:told(), 'Indent with tabs')
    lacks(w:told(), 'Prefer pears')
  end)

  test('the goal, the to-do list, subagents and jobs are shown', function(w)
    local function todos(first, second)
      return kit.call(
        'todo',
        { items = { { text = 'Look', status = first }, { text = 'Serve', status = second } } }
      )
    end
    w:run('Seek mode yolo', 'yolo')
    w:command('Seek goal Serve 100% of it')
    w:sees('Goal: Serve 100% of it', 'screen')
    w:turn(
      'Go',
      todos('in_progress', 'pending'),
      kit.call('subagent', { task = 'Look around' }),
      kit.call('list_dir', { path = '.' }),
      'Nothing here.',
      todos('completed', 'in_progress'),
      kit.call('bash', { command = 'sleep 600', background = true }),
      'GOAL MET'
    )
    has(w:chat(), '- [x] Look\n- [>] Serve')
    lacks(w:chat(), '[ ] Serve')
    has(w:chat(), '• The goal is met.')
    has(w:chat(), '$ sleep 600 (job ')
    has(w:lua('return require("seek").statusline()'), 'to-do 1/2')
    lacks(w:screen():match('^[^\n]*'), 'Goal:')

    w:in_chat('subagent: Look around', '<CR>')
    w:sees('✓ list_dir .', 'buffer', 'seek://transcript/*')
    w:will_answer('running  sleep 600', 'Stop')
    w:run('Seek jobs', 'Stopped job')
    w:command('Seek ask /jobs')
    w:sees('stopped  sleep 600')
  end)

  test("a review's findings become diagnostics and a quickfix list", function(w)
    w:git('init', '-b', 'main')
    w:git('commit', '--allow-empty', '-m', 'Start')
    w:write('a.py', 'import os\nprint(1 / 0)\n')
    w:git('add', '.')
    w:git('commit', '-m', 'Divide')
    w:run('Seek review nowhere', 'no ref named')
    local finding = {
      file = 'a.py',
      line = 2,
      severity = 'high',
      category = 'bug',
      title = 'Divides by zero',
      detail = 'Always.',
    }
    w:script(vim.json.encode({ summary = 'One bug.', findings = { finding } }))
    w:command('Seek review HEAD~1')
    w:finished(1)
    has(w:chat(), '- **high** `a.py:2` Divides by zero')
    equal(w:quickfix(), { 'a.py:2 Divides by zero' })
    w:command('Seek findings')
    w:command('cfirst')
    local shown = w:lua('return vim.diagnostic.get(0)')
    equal(
      { #shown, shown[1].lnum, shown[1].severity, shown[1].message },
      { 1, 1, 1, 'Divides by zero\nAlways.' }
    )
    w:command('Seek findings clear')
    equal(w:lua('return vim.diagnostic.get(0)'), {})
  end)
end
