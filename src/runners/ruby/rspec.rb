# Tells the supervisor which example runs, and fails one whose write to a ledger it blocked.
# SPEC_OPTS has rspec require this file. include/belljar/watch/protocol.hpp describes the calls.
module Belljar
  ADDRESS = "/dev/null/belljar".freeze
  LONGEST_MESSAGE = 4000
  PROJECT = File.join(ENV.delete("BELLJAR_PROJECT").to_s, "")
  START = Dir.pwd
  # Tests replace these.
  MKDIR = Dir.method(:mkdir)
  READ = File.method(:read)

  rest = ENV["SPEC_OPTS"].to_s.sub("--require=#{__FILE__}", "").strip
  ENV["SPEC_OPTS"] = rest.empty? ? nil : rest

  class << self
    def say(message)
      MKDIR.call("#{ADDRESS}/#{message}".b[0, LONGEST_MESSAGE])
    rescue SystemCallError
      false
    end

    def fetch_writes
      READ.call(ADDRESS, mode: "r+", encoding: "UTF-8").scrub.lines.map(&:strip)
    rescue SystemCallError
      []
    end

    # Returns the writes that were blocked until now.
    def announce(verb, *fields)
      fields = fields.map { |field| field.to_s.b.gsub(/[\0\x1f]/n, " ") }
      say("#{verb}/".b + fields.join("\x1f")) ? [] : fetch_writes
    end

    def file_of(node)
      File.expand_path(node.metadata[:rerun_file_path], START).delete_prefix(PROJECT)
    end

    def outside(group)
      announce("setup", "(#{file_of(group)}, outside any test)", file_of(group))
    end
  end

  module Group
    def run(*)
      Belljar.outside(self)
      super
    ensure
      top_level? ? Belljar.announce("setup") : Belljar.outside(superclass)
    end
  end

  module Example
    private

    def belljar_label
      file = Belljar.file_of(self)
      # An example with no description of its own gets one only by running.
      title = metadata[:description].to_s.empty? ? "[#{metadata[:scoped_id]}]" : ""
      is_here = metadata[:file_path] == metadata[:rerun_file_path]
      ["#{file} > #{metadata[:full_description]}#{title}", file, is_here ? metadata[:line_number] : 0]
    end

    def start(*)
      @belljar_label = belljar_label
      Belljar.announce("test", *@belljar_label)
      super
    end

    def finish(*)
      Belljar.announce("skip", *@belljar_label) if execution_result.pending_message
      writes = Belljar.outside(self)
      unless writes.empty?
        offence = RuntimeError.new("belljar blocked a write to a ledger: #{writes.join("\n  ")}\n" \
                                   "Point the test at $TMPDIR.")
        offence.set_backtrace([metadata[:location]])
        # Not set_exception, which `pending` would excuse.
        offence = RSpec::Core::MultipleExceptionError.new(@exception, offence) if @exception
        @exception = offence
      end
      super
    end
  end

  if RUBY_VERSION >= "2.5" && say("hello")
    RSpec::Core::ExampleGroup.singleton_class.prepend(Group)
    RSpec::Core::Example.prepend(Example)
    RSpec.configuration.backtrace_exclusion_patterns << Regexp.new(Regexp.escape(__FILE__))
  end
end
